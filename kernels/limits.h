#pragma once

#include <algorithm>

#include "kernels/context.h"

namespace kronika::kernels {

/// How fast a device moves bytes and multiplies matrices.
struct Limits {
  double bytes_per_second = 0;  // read and written together
  double flops_per_second = 0;

  /// The time that the slower of the two takes.
  double least_seconds(double bytes, double flops) const {
    return std::max(bytes / bytes_per_second, flops / flops_per_second);
  }
};

/// The best of many copies that no cache holds. The CPU's threads rewrite a buffer in place instead, since a copy would
/// also read its target.
double measure_copy_rate(const Context& context);

/// The best of many large square products of random activations.
double measure_product_rate(const Context& context, DType precision);

}  // namespace kronika::kernels
