#pragma once

#include "kernels/context.h"

namespace kronika::kernels {

/// For each row, the loss -log softmax(logits + bias)[target], and on request its gradient softmax - onehot in place
/// of the logits. Columns from `classes` on are padding: whatever they hold, they stay out of the softmax and get a
/// zero gradient. A row whose target is -1 gets a zero loss and a zero gradient.
///
/// With bf16 logits, a probability may be off by 2^-11 of itself plus 2^-37 before its gradient is rounded.
struct CrossEntropy {
  Tensor logits;  // activations [rows, columns]; without `write_gradient`, any content afterwards
  Tensor bias;    // fp32 [columns]
  int64_t classes = 0;
  Tensor targets;  // int32 [rows], on a 4-byte boundary
  Tensor losses;   // fp32 [rows], on a 4-byte boundary
  bool write_gradient = false;
};
KRONIKA_OPERATION(CrossEntropy)

}  // namespace kronika::kernels
