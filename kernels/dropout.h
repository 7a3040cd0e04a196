#pragma once

#include "base/random.h"
#include "tensor/tensor.h"

namespace kronika::kernels {

/// Dropout inside another operation. The mask is a pure function, the same on every device, and is never stored:
///
///     keep = dropout_row_key(row_seeds[row], site, head) * dropout_column_key(column) >= threshold()   (mod 2^32)
///
/// This is multiply-shift hashing. Both keys are odd and are computed once per row and per column, so an element
/// costs one multiplication and one comparison. Kept elements are multiplied by `scale()`.
struct Dropout {
  float rate = 0;     // in [0, 1); at 0 the other fields are unused
  uint32_t site = 0;  // tells the uses within a model apart
  Tensor row_seeds;   // int32 [rows]: random bits drawn from the seed, the step, the sample and the position

  uint32_t threshold() const { return static_cast<uint32_t>(static_cast<double>(rate) * 0x1p32); }
  float scale() const { return 1 / (1 - rate); }
};

/// `head` is 0 outside attention.
KRONIKA_HOST_DEVICE constexpr uint32_t dropout_row_key(uint32_t row_seed, uint32_t site, uint32_t head) {
  return scramble32(row_seed + 0x9e3779b9U * (site << 12 | head)) | 1;
}

KRONIKA_HOST_DEVICE constexpr uint32_t dropout_column_key(uint32_t column) {
  return scramble32(column + 0x9e3779b9U) | 1;
}

KRONIKA_HOST_DEVICE constexpr bool dropout_keeps(uint32_t row_key, uint32_t column_key, uint32_t threshold) {
  return row_key * column_key >= threshold;
}

}  // namespace kronika::kernels
