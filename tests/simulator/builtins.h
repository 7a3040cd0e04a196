#pragma once

// What nvcc gives every kernel without being asked. CUDA's own headers already make __device__ and the like vanish.

#include <cuda_runtime.h>
#include <math.h>

#include <bit>
#include <cstdint>

#include "tests/simulator/thread.h"

// NOLINTBEGIN(bugprone-reserved-identifier)
#define __launch_bounds__(...)
#undef __shared__
#define __shared__ static_assert(false, "use shared_memory(), which the simulator can poison and bound");

#define threadIdx (::kronika::simulator::running->index)
#define blockIdx (::kronika::simulator::running->block->index)
#define blockDim (::kronika::simulator::running->block->size)
#define gridDim (::kronika::simulator::running->block->grid_size)

inline float __uint_as_float(uint32_t bits) { return std::bit_cast<float>(bits); }
inline uint32_t __float_as_uint(float value) { return std::bit_cast<uint32_t>(value); }
inline int __popc(uint32_t bits) { return std::popcount(bits); }
inline int __ffs(uint32_t bits) { return bits == 0 ? 0 : std::countr_zero(bits) + 1; }
// NOLINTEND(bugprone-reserved-identifier)

inline float rsqrtf(float x) { return 1 / sqrtf(x); }

template <std::integral Integer>
Integer min(Integer first, Integer second) {
  return second < first ? second : first;
}

template <std::integral Integer>
Integer max(Integer first, Integer second) {
  return first < second ? second : first;
}
