#include "tensor/tensor_file.h"

#include <cmath>

namespace kronika {

double claimed_count(std::span<const int64_t> sizes) {
  double count = 1;
  double without_zeros = 1;  // a part of the product must not overflow either
  for (const int64_t size : sizes) {
    if (size < 0 || size > INT32_MAX) return NAN;
    count *= static_cast<double>(size);
    if (size > 0) without_zeros *= static_cast<double>(size);
  }
  return without_zeros < 0x1p48 ? count : NAN;
}

}  // namespace kronika
