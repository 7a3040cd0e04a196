#include "kernels/binary_cross_entropy.h"
#include "kernels/cuda/kernel.cuh"

namespace kronika::kernels::cuda {
namespace {

constexpr int kRowLanes = 4;

struct BinaryArguments {
  int64_t lanes;  // of all rows, in whole warps
  int rows;
  int chunks;  // of a row
  int classes;
  int targets_per_row;
  uint4* logits;
  const float4* bias;
  const int32_t* targets;
  float* losses;
};

/// Turns one chunk of logits into their gradient, and returns their loss.
KRONIKA_DEVICE float differentiate(const BinaryArguments& arguments, int64_t row, int chunk) {
  const int32_t* targets = arguments.targets + row * arguments.targets_per_row;
  const int counted = targets[0] < 0 ? 0 : arguments.classes - chunk * kChunkSize;
  uint4& logits = arguments.logits[row * arguments.chunks + chunk];
  Floats gradient{};
  float loss = 0;
  if (counted > 0) {
    const Floats x = unpack(logits) + load_floats(arguments.bias, chunk);
    uint32_t truths = 0;
#pragma unroll 1
    for (int place = 0; place < arguments.targets_per_row; ++place) {
      const int column = targets[place] - 1 - chunk * kChunkSize;
      if (column >= 0 && column < kChunkSize) truths |= 1U << column;
    }
    unrolled<kChunkSize>([&](int i) {
      if (i >= counted) return;
      const float sign = (truths >> i & 1) != 0 ? -1 : 1;
      const float wrongness = sign * x[i];
      const float odds = ptx::exp2(-kLog2E * fabsf(wrongness));
      loss += fmaxf(wrongness, 0) + log1pf(odds);
      gradient[i] = sign * (wrongness < 0 ? odds : 1) * ptx::reciprocal(1 + odds);
    });
  }
  logits = pack(gradient);
  return loss;
}

/// Four lanes own a row, and take turns at its chunks.
__global__ void binary_cross_entropy_kernel(const BinaryArguments arguments) {
  for_each_index(arguments.lanes, [&](int64_t index) {
    const int64_t row = index / kRowLanes;
    const int lane = lane_index() % kRowLanes;
    const bool present = row < arguments.rows;
    float loss = 0;
#pragma unroll 1
    for (int chunk = lane; present && chunk < arguments.chunks; chunk += kRowLanes) {
      loss += differentiate(arguments, row, chunk);
    }
    loss = sum_lanes<kRowLanes>(loss);
    if (present && lane == 0) arguments.losses[row] = loss;
  });
}

}  // namespace

void launch(Backend& backend, const BinaryCrossEntropy& operation) {
  const Tensor& logits = operation.logits;
  const int64_t lanes = round_up(logits.rows() * kRowLanes, kWarpSize);
  run(backend, binary_cross_entropy_kernel, flat_geometry(backend, lanes),
      {lanes, checked_rows(logits.rows()), static_cast<int>(logits.columns() / kChunkSize),
       static_cast<int>(operation.classes), static_cast<int>(operation.targets.columns()), chunks_of(logits),
       operation.bias.data<float4>(), operation.targets.data<int32_t>(), operation.losses.data<float>()});
}

}  // namespace kronika::kernels::cuda
