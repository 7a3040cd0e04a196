#pragma once

#include "kernels/context.h"

namespace kronika::kernels {

/// For each row, the sum over the classes of the logistic loss of logits + bias, and its gradient, sigmoid - truth, in
/// place of the logits. Columns from `classes` on are padding and get a zero gradient.
///
/// A row's targets list its true classes, each plus one, and are filled up with zeros. A row whose first target is -1
/// gets a zero loss and a zero gradient.
struct BinaryCrossEntropy {
  Tensor logits;  // activations [rows, columns]
  Tensor bias;    // fp32 [columns]
  int64_t classes = 0;
  Tensor targets;  // int32 [rows, any number from 1]
  Tensor losses;   // fp32 [rows]
};
KRONIKA_OPERATION(BinaryCrossEntropy)

}  // namespace kronika::kernels
