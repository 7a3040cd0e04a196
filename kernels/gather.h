#pragma once

#include "kernels/context.h"

namespace kronika::kernels {

/// output[row] = input[indices[row]], or zeros where the index is -1.
struct Gather {
  Tensor input;    // activations [input rows, columns]
  Tensor indices;  // int32 [rows]; none but -1 occurs twice
  Tensor output;   // [rows, columns]
};
KRONIKA_OPERATION(Gather)

/// input_gradient[indices[row]] += output_gradient[row].
struct GatherBackward {
  Tensor output_gradient;
  Tensor indices;
  Tensor input_gradient;
};
KRONIKA_OPERATION(GatherBackward)

}  // namespace kronika::kernels
