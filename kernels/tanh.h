#pragma once

#include "kernels/context.h"

/// These differ from GELU only in their curve, so they are defined in its files.
namespace kronika::kernels {

/// output = tanh(input + bias).
struct Tanh {
  Tensor input;   // activations [rows, columns]
  Tensor bias;    // fp32 [columns]
  Tensor output;  // like input, and may be the input itself
};
KRONIKA_OPERATION(Tanh)

/// Turns `gradient` from the output's into the input's, and adds its column sums to `bias_gradient`.
struct TanhBackward {
  Tensor input;
  Tensor bias;
  Tensor gradient;
  Tensor bias_gradient;
};
KRONIKA_OPERATION(TanhBackward)

}  // namespace kronika::kernels
