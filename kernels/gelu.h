#pragma once

#include "kernels/context.h"

namespace kronika::kernels {

/// output = x (1 + erf(x / sqrt 2)) / 2, where x = input + bias.
struct Gelu {
  Tensor input;   // activations [rows, columns]
  Tensor bias;    // fp32 [columns]
  Tensor output;  // like input, and may be the input itself
};
KRONIKA_OPERATION(Gelu)

/// Turns `gradient` from the output's into the input's, and adds its column sums to `bias_gradient`.
struct GeluBackward {
  Tensor input;
  Tensor bias;
  Tensor gradient;
  Tensor bias_gradient;
};
KRONIKA_OPERATION(GeluBackward)

}  // namespace kronika::kernels
