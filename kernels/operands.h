#pragma once

#include <string_view>

#include "kernels/dropout.h"

namespace kronika::kernels {

/// Checks the tensors of one operation against the rules in context.h. Nothing is formatted unless a rule is broken,
/// and then the Error names the operation and the field.
class Operands {
 public:
  enum class Rows { contiguous, strided };
  static constexpr int kVectorBytes = 16;

  /// All tensors must share the device of `first`, and all activations its type.
  Operands(std::string_view operation, const Tensor& first);

  void activations(std::string_view field, const Tensor& tensor, int64_t rows, int64_t columns,
                   Rows layout = Rows::contiguous) const;
  /// Activations with the rows and columns of `model`.
  void like(std::string_view field, const Tensor& tensor, const Tensor& model, Rows layout = Rows::contiguous) const;
  void matrix(std::string_view field, const Tensor& tensor, DType dtype, int64_t rows, int64_t columns,
              Rows layout = Rows::contiguous) const;
  /// Contiguous elements in any shape.
  void elements(std::string_view field, const Tensor& tensor, DType dtype, int64_t count,
                int alignment_bytes = kVectorBytes) const;
  void dropout(std::string_view field, const Dropout& dropout, int64_t rows) const;
  /// The tensors do not start at the same element. An undefined or empty one is apart from all others.
  void apart(std::string_view fields, const Tensor& one, const Tensor& other) const;
  void require(bool condition, std::string_view rule) const;

  DType activation_type() const;

 private:
  void placed(std::string_view field, const Tensor& tensor, Rows layout, int alignment_bytes) const;

  std::string_view operation_;
  Device device_;
  DType dtype_;
};

}  // namespace kronika::kernels
