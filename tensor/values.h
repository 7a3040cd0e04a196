#pragma once

#include "tensor/tensor.h"

namespace kronika {

/// Converts a host tensor of any floating-point type.
void widen_to_fp32(const Tensor& source, std::span<float> target);
/// Whether a host tensor of fp32 holds no infinity and no NaN.
bool all_finite(const Tensor& tensor);
/// The norm of the difference over the norm of `expected`.
double relative_error(std::span<const float> actual, std::span<const float> expected);

}  // namespace kronika
