#pragma once

#include "kernels/context.h"

namespace kronika::kernels {

/// target += source. Both are activations of one type, with a multiple of 8 elements.
struct Add {
  Tensor source;
  Tensor target;
};
KRONIKA_OPERATION(Add)

/// Rounds fp32 to bf16. The count is a multiple of 8.
struct Narrow {
  Tensor source;
  Tensor target;
};
KRONIKA_OPERATION(Narrow)

}  // namespace kronika::kernels
