#pragma once

#include <cmath>

#include "base/arithmetic.h"
#include "kernels/cuda/backend.h"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/ptx.cuh"
#include "kernels/dropout.h"
#include "tensor/cuda_stream.h"

#define KRONIKA_DEVICE __device__ __forceinline__

/// What all kernels share. Their unit of memory is the chunk: 16 bytes, which hold 8 activations.
namespace kronika::kernels::cuda {

constexpr int kWarpSize = 32;
constexpr int kChunkSize = 8;
constexpr float kLog2E = 1.4426950408889634F;
constexpr float kLn2 = 0.6931471805599453F;

struct Geometry {
  dim3 grid;
  int threads = 0;
  int shared_bytes = 0;
};

/// Queues `kernel(arguments)`, unless the grid is empty.
template <class Arguments>
void run(Backend& backend, void (*kernel)(Arguments), const Geometry& geometry, const Arguments& arguments) {
  if (geometry.grid.x == 0 || geometry.grid.y == 0) return;
  backend.allow_shared_memory(reinterpret_cast<const void*>(kernel), geometry.shared_bytes);
  launch_kernel(kernel, geometry.grid, geometry.threads, geometry.shared_bytes, backend.stream(), arguments);
  check_cuda(cudaGetLastError(), "launch a kernel");
}

// Unlike std::min and std::max, these take no reference, which device code cannot have to a constant of the host.
constexpr int64_t lesser(int64_t first, int64_t second) { return first < second ? first : second; }
constexpr int64_t greater(int64_t first, int64_t second) { return first < second ? second : first; }

constexpr int kFlatThreads = 256;

/// For a kernel that loops over `count` items with `for_each_index`.
inline Geometry flat_geometry(const Backend& backend, int64_t count, int blocks_per_multiprocessor = 64) {
  const int64_t limit = int64_t{backend.info().multiprocessors} * blocks_per_multiprocessor;
  return {dim3(lesser(ceil_div(count, kFlatThreads), limit)), kFlatThreads};
}

/// Deals the indices below `count` to the threads of the whole grid.
template <class Visit>
KRONIKA_DEVICE void for_each_index(int64_t count, Visit visit) {
  const int64_t step = int64_t{gridDim.x} * gridDim.y * blockDim.x;
  const int64_t block = int64_t{blockIdx.y} * gridDim.x + blockIdx.x;
#pragma unroll 1
  for (int64_t index = block * blockDim.x + threadIdx.x; index < count; index += step) visit(index);
}

/// Calls `visit(0)` to `visit(kCount - 1)`, unrolled, so that the arrays it indexes stay in registers.
template <int kCount, class Visit>
KRONIKA_DEVICE void unrolled(Visit visit) {
#pragma unroll
  for (int index = 0; index < kCount; ++index) visit(index);
}

KRONIKA_DEVICE int lane_index() { return static_cast<int>(threadIdx.x % kWarpSize); }
KRONIKA_DEVICE int warp_index() { return static_cast<int>(threadIdx.x / kWarpSize); }
/// The same, by way of a shuffle, from which the compiler learns that branches on it do not split a warp.
KRONIKA_DEVICE int uniform_warp_index() { return ptx::shuffle(warp_index(), 0); }

/// The chunks of activations, which must be bf16; null for an undefined tensor.
inline uint4* chunks_of(const Tensor& activations) {
  if (activations) require_bf16(activations);
  return activations.data<uint4>();
}

/// The values of one chunk in fp32.
struct Floats {
  float values[kChunkSize];

  KRONIKA_DEVICE float& operator[](int index) { return values[index]; }
  KRONIKA_DEVICE float operator[](int index) const { return values[index]; }
  KRONIKA_DEVICE Floats& operator+=(const Floats& other) {
    unrolled<kChunkSize>([&](int i) { values[i] += other[i]; });
    return *this;
  }
  KRONIKA_DEVICE friend Floats operator+(Floats first, const Floats& second) { return first += second; }
};

KRONIKA_DEVICE Floats unpack(uint4 chunk) {
  return {{ptx::unpack_low(chunk.x), ptx::unpack_high(chunk.x), ptx::unpack_low(chunk.y), ptx::unpack_high(chunk.y),
           ptx::unpack_low(chunk.z), ptx::unpack_high(chunk.z), ptx::unpack_low(chunk.w), ptx::unpack_high(chunk.w)}};
}

KRONIKA_DEVICE uint4 pack(const Floats& x) {
  return {ptx::pack(x[0], x[1]), ptx::pack(x[2], x[3]), ptx::pack(x[4], x[5]), ptx::pack(x[6], x[7])};
}

/// Elements 8 chunk up to 8 chunk + 8 of an fp32 array.
KRONIKA_DEVICE Floats load_floats(const float4* array, int64_t chunk) {
  const float4 low = array[2 * chunk];
  const float4 high = array[2 * chunk + 1];
  return {{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w}};
}

KRONIKA_DEVICE void store_floats(float4* array, int64_t chunk, const Floats& x) {
  array[2 * chunk] = float4{x[0], x[1], x[2], x[3]};
  array[2 * chunk + 1] = float4{x[4], x[5], x[6], x[7]};
}

KRONIKA_DEVICE float dot(const Floats& first, const Floats& second) {
  float sum = 0;
  unrolled<kChunkSize>([&](int i) { sum += first[i] * second[i]; });
  return sum;
}

/// The sum over each run of `kLanes` lanes, in all of them.
template <int kLanes = kWarpSize, class Value>
KRONIKA_DEVICE Value sum_lanes(Value value) {
#pragma unroll
  for (int mask = kLanes / 2; mask > 0; mask /= 2) value += ptx::shuffle_xor(value, mask);
  return value;
}

template <int kLanes = kWarpSize>
KRONIKA_DEVICE float max_lanes(float value) {
#pragma unroll
  for (int mask = kLanes / 2; mask > 0; mask /= 2) value = fmaxf(value, ptx::shuffle_xor(value, mask));
  return value;
}

/// Extends `reduce_warp` to the block, once per kernel. It needs shared memory for a value per warp.
template <class Value, class Reduce>
KRONIKA_DEVICE Value reduce_block(Value value, Value identity, Reduce reduce_warp) {
  Value* of_warps = shared_memory<Value>();
  value = reduce_warp(value);
  if (lane_index() == 0) of_warps[warp_index()] = value;
  ptx::sync_block();
  return reduce_warp(lane_index() < static_cast<int>(blockDim.x / kWarpSize) ? of_warps[lane_index()] : identity);
}

/// A `Dropout` as kernels see it. At rate 0 it keeps every element.
struct DropoutMask {
  explicit DropoutMask(const Dropout& dropout)
      : row_seeds(dropout.rate > 0 ? dropout.row_seeds.data<uint32_t>() : nullptr),
        site(dropout.site),
        threshold(dropout.threshold()),
        scale(dropout.scale()) {}

  KRONIKA_DEVICE uint32_t row_seed(int64_t row) const { return row_seeds != nullptr ? row_seeds[row] : 0; }
  KRONIKA_DEVICE uint32_t row_key(uint32_t seed, int head = 0) const { return dropout_row_key(seed, site, head); }
  KRONIKA_DEVICE bool keeps(uint32_t row_key, uint32_t column_key) const {
    return dropout_keeps(row_key, column_key, threshold);
  }

  const uint32_t* row_seeds;
  uint32_t site;
  uint32_t threshold;
  float scale;
};

}  // namespace kronika::kernels::cuda
