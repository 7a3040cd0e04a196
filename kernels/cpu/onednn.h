#pragma once

#include <memory>

#include "kernels/matmul.h"

namespace kronika::kernels::cpu {

/// Matrix products on oneDNN, with a primitive kept for each shape.
class OneDnn {
 public:
  static bool has_bf16_instructions();
  static bool has_amx();

  explicit OneDnn(int threads);
  ~OneDnn();

  /// False, with nothing done, if oneDNN has no optimised implementation of this product. No size may be 0.
  bool multiply(const Matmul& product);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kronika::kernels::cpu
