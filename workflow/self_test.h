#pragma once

#include "kernels/context.h"

namespace kronika::workflow {

/// Takes a small model through a bf16 training step on `context`, with dropout, and through the same in fp32 on one
/// CPU thread. Returns the relative error of the gradients, and throws if that or the update is off by more than
/// rounding explains.
double self_test(const kernels::Context& context);

}  // namespace kronika::workflow
