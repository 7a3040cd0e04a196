#pragma once

#include "kernels/context.h"
#include "kernels/dropout.h"

namespace kronika::kernels {

/// output = dropout(input) * factor. Applied to a gradient, it is its own way back.
struct Drop {
  Tensor input;  // activations [rows, columns]
  Dropout dropout;
  float factor = 1;
  Tensor output;  // like input, and may be the input itself
};
KRONIKA_OPERATION(Drop)

}  // namespace kronika::kernels
