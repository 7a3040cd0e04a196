#pragma once

#include "kernels/cross_entropy.h"
#include "kernels/weight_gradient.h"

namespace kronika::kernels {

/// The cross-entropy of x weight^T + bias with all its gradients, as a fused operation. The logits have any content
/// afterwards. A GPU can fuse it if x has 128, 256 or 512 columns and a multiple of 8 rows, and the logits have a
/// multiple of 32 columns.
struct LinearLoss {
  static constexpr bool kIsFused = true;
  Matmul logits;          // x weight^T
  CrossEntropy loss;      // of logits.c, which it replaces by their gradient
  WeightGradient weight;  // from that and x, with a bias
  Matmul input;           // that times the weight: overwrites the gradient of x, which is contiguous
  Tensor scratch;         // fp32 [rows]; any content before and after

  void for_each_part(const auto& visit) const {
    visit(logits);
    visit(loss);
    visit(weight);
    visit(input);
  }
};
KRONIKA_FUSED_OPERATION(LinearLoss)

}  // namespace kronika::kernels
