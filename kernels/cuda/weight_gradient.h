#pragma once

#include "kernels/cuda/backend.h"
#include "kernels/weight_gradient.h"

namespace kronika::kernels::cuda {

/// Queues the operation with each row counting `row_factors[row]` times, rounded to bf16, in the bias's gradient. The
/// rows are a multiple of 4.
void launch_with_row_factors(Backend& backend, const WeightGradient& operation, const float* row_factors);

}  // namespace kronika::kernels::cuda
