#pragma once

#include "kernels/context.h"

namespace kronika::kernels {

/// One update of flat buffers, with PyTorch's clipping and AdamW:
///
///     norm = sqrt(squared_norm) / target_count
///     g = gradient / target_count * min(1, max_norm / (norm + 1e-6))
///     first = beta1 first + (1 - beta1) g;   second = beta2 second + (1 - beta2) g^2
///     weight = weight (1 - learning_rate weight_decay)
///              - learning_rate first / (1 - beta1^update) / (sqrt(second / (1 - beta2^update)) + epsilon)
///
/// If the norm is not finite, as it is without targets, weights and moments stay as they are. Either way the gradients
/// are zeroed for the next step.
struct AdamW {
  Tensor weights;  // fp32 [count], a multiple of 8, like the next three
  Tensor gradients;
  Tensor first_moments;
  Tensor second_moments;
  Tensor working_weights;     // optional, bf16 [count]: receives the new weights
  int64_t decayed_count = 0;  // only this many leading weights decay; a multiple of 8
  Tensor squared_norm;        // fp64 [1], on an 8-byte boundary: of `gradients`, which are sums over the targets
  Tensor target_count;        // likewise
  int64_t update = 0;         // from 1
  double learning_rate = 0;
  double beta1 = 0;
  double beta2 = 0;
  double epsilon = 0;
  double weight_decay = 0;
  double max_norm = 0;  // infinite for no clipping
};
KRONIKA_OPERATION(AdamW)

}  // namespace kronika::kernels
