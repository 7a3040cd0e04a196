#pragma once

#include "tensor/tensor.h"

namespace kronika {

/// Converts a host tensor of any floating-point type.
void widen_to_fp32(const Tensor& source, std::span<float> target);
/// Whether there is no infinity and no NaN.
bool all_finite(std::span<const float> values);
inline bool all_finite(const Tensor& host_fp32) { return all_finite(host_fp32.span<float>()); }
/// The norm of the difference over the norm of `expected`.
double relative_error(std::span<const float> actual, std::span<const float> expected);

}  // namespace kronika
