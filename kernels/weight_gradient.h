#pragma once

#include "kernels/matmul.h"
#include "kernels/sum.h"

namespace kronika::kernels {

/// The gradients of a linear layer's weight and bias, as a fused operation that reads the output's gradient once.
struct WeightGradient {
  static constexpr bool kIsFused = true;
  Matmul product;        // c += a^T b, where a is the output's gradient, b is the input, and c is contiguous fp32
  Tensor bias_gradient;  // optional: gets the ColumnSum of a

  void for_each_part(const auto& visit) const {
    if (bias_gradient) visit(ColumnSum{.input = product.a, .sums = bias_gradient});
    visit(product);
  }
};
KRONIKA_FUSED_OPERATION(WeightGradient)

}  // namespace kronika::kernels
