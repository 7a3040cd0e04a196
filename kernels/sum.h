#pragma once

#include "kernels/context.h"

namespace kronika::kernels {

/// sums[column] += the sum of input[row, column] over all rows: the gradient of a bias.
struct ColumnSum {
  Tensor input;  // activations [rows, columns]
  Tensor sums;   // fp32 [columns]
};
KRONIKA_OPERATION(ColumnSum)

/// total += the sum of the values, or of their squares. An infinite or NaN value makes the total non-finite.
struct Sum {
  Tensor values;  // fp32 [any count]
  bool squares = false;
  Tensor total;  // fp64 [1], on an 8-byte boundary
};
KRONIKA_OPERATION(Sum)

}  // namespace kronika::kernels
