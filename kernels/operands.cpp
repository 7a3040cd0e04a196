#include "kernels/operands.h"

#include "base/error.h"

namespace kronika::kernels {

Operands::Operands(std::string_view operation, const Tensor& first)
    : operation_(operation), device_(first.device()), dtype_(first.dtype()) {}

DType Operands::activation_type() const {
  if (dtype_ == DType::bf16 || (dtype_ == DType::fp32 && device_ == Device::cpu)) return dtype_;
  throw Error("{}: activations are fp32 or bf16 on the CPU and bf16 on a GPU, not {} on {}", operation_,
              name_of(dtype_), name_of(device_));
}

void Operands::activations(std::string_view field, const Tensor& tensor, int64_t rows, int64_t columns,
                           Rows layout) const {
  matrix(field, tensor, activation_type(), rows, columns, layout);
}

void Operands::like(std::string_view field, const Tensor& tensor, const Tensor& model, Rows layout) const {
  activations(field, tensor, model.rows(), model.columns(), layout);
}

void Operands::matrix(std::string_view field, const Tensor& tensor, DType dtype, int64_t rows, int64_t columns,
                      Rows layout) const {
  if (!tensor || tensor.dtype() != dtype || tensor.rows() != rows || tensor.columns() != columns) {
    throw Error("{}: {} must be {} [{}, {}], not {}", operation_, field, name_of(dtype), rows, columns, tensor.text());
  }
  kronika::require(columns % 8 == 0, "{}: {} must have a multiple of 8 columns, not {}", operation_, field, columns);
  kronika::require(tensor.stride() % 8 == 0, "{}: the rows of {} must lie a multiple of 8 elements apart, not {}",
                   operation_, field, tensor.stride());
  placed(field, tensor, layout, kVectorBytes);
}

void Operands::elements(std::string_view field, const Tensor& tensor, DType dtype, int64_t count,
                        int alignment_bytes) const {
  if (!tensor || tensor.dtype() != dtype || tensor.count() != count) {
    throw Error("{}: {} must be {} [{}], not {}", operation_, field, name_of(dtype), count, tensor.text());
  }
  placed(field, tensor, Rows::contiguous, alignment_bytes);
}

void Operands::dropout(std::string_view field, const Dropout& dropout, int64_t rows) const {
  kronika::require(dropout.rate >= 0 && dropout.rate < 1, "{}: the rate of {} must be in [0, 1), not {}", operation_,
                   field, dropout.rate);
  if (dropout.rate > 0) elements(field, dropout.row_seeds, DType::int32, rows);
}

void Operands::apart(std::string_view fields, const Tensor& one, const Tensor& other) const {
  kronika::require(!one || one.count() == 0 || other.count() == 0 || one.data() != other.data(),
                   "{}: {} may not be the same memory", operation_, fields);
}

void Operands::require(bool condition, std::string_view rule) const {
  kronika::require(condition, "{}: {}", operation_, rule);
}

void Operands::placed(std::string_view field, const Tensor& tensor, Rows layout, int alignment_bytes) const {
  kronika::require(tensor.device() == device_, "{}: {} is on {}, but the operation is on {}", operation_, field,
                   name_of(tensor.device()), name_of(device_));
  if (tensor.count() == 0) return;
  kronika::require(layout == Rows::strided || tensor.contiguous(), "{}: {} must be contiguous", operation_, field);
  kronika::require(reinterpret_cast<uintptr_t>(tensor.data()) % alignment_bytes == 0,
                   "{}: {} must start on a {}-byte boundary", operation_, field, alignment_bytes);
}

}  // namespace kronika::kernels
