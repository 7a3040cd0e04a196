#include "kernels/cross_entropy.h"
#include "kernels/cuda/kernel.cuh"

namespace kronika::kernels::cuda {
namespace {

constexpr int kHeldChunks = 7;  // by each thread
constexpr int kMaxLossThreads = 1024;

/// A sum of exponentials, which is `sum` x 2^`exponent`.
struct Partition {
  /// Lifts the terms towards the top of fp16's range, in which they wait for the whole sum.
  static constexpr float kLift = 12;

  KRONIKA_DEVICE static Partition empty() { return {-1e30F, 0}; }

  /// Adds exp(x) for each value, and turns it into exp(x) / 2^exponent, with the exponent as it is afterwards.
  KRONIKA_DEVICE void add(Floats& x) {
    float largest = x[0];
    unrolled<kChunkSize>([&](int i) { largest = fmaxf(largest, x[i]); });
    raise_to(fmaxf(exponent, largest * kLog2E - kLift));
    unrolled<kChunkSize>([&](int i) {
      x[i] = term(x[i]);
      sum += x[i];
    });
  }

  KRONIKA_DEVICE float term(float x) const { return ptx::exp2(fmaf(x, kLog2E, -exponent)); }

  KRONIKA_DEVICE void raise_to(float new_exponent) {
    sum *= ptx::exp2(exponent - new_exponent);
    exponent = new_exponent;
  }

  float exponent;
  float sum;
};

/// The terms of one chunk. fp16 has three more bits than the bf16 that they are rounded to in the end.
struct HeldTerms {
  KRONIKA_DEVICE void hold(const Floats& terms, const Partition& partition) {
    halves = {ptx::pack_fp16(terms[0], terms[1]), ptx::pack_fp16(terms[2], terms[3]),
              ptx::pack_fp16(terms[4], terms[5]), ptx::pack_fp16(terms[6], terms[7])};
    exponent = partition.exponent;
  }

  KRONIKA_DEVICE Floats terms() const {
    Floats x;
    ptx::unpack_fp16(halves.x, x[0], x[1]);
    ptx::unpack_fp16(halves.y, x[2], x[3]);
    ptx::unpack_fp16(halves.z, x[4], x[5]);
    ptx::unpack_fp16(halves.w, x[6], x[7]);
    return x;
  }

  uint4 halves;
  float exponent;
};

struct LossArguments {
  uint4* logits;
  const float4* bias;
  int chunks;  // of a row
  int classes;
  const int32_t* targets;
  float* losses;
  bool write_gradient;

  KRONIKA_DEVICE Floats scores(uint4 logits, int chunk) const {
    Floats x = unpack(logits) + load_floats(bias, chunk);
    const int real = classes - chunk * kChunkSize;
    if (real < kChunkSize) unrolled<kChunkSize>([&](int i) { x[i] = i < real ? x[i] : -INFINITY; });
    return x;
  }
};

/// A block owns a row, whose chunks are dealt to the threads in turn. Each thread keeps its first seven in registers,
/// so up to 57,344 logits and their biases are read once; any further ones are read again for the gradient.
__global__ void __launch_bounds__(kMaxLossThreads, 1) cross_entropy_kernel(const LossArguments arguments) {
  uint4* row = arguments.logits + int64_t{blockIdx.x} * arguments.chunks;
  const int threads = static_cast<int>(blockDim.x);
  const int thread = static_cast<int>(threadIdx.x);
  const auto for_held_chunks = [&](auto visit) {
    unrolled<kHeldChunks>([&](int i) {
      if (i * threads + thread < arguments.chunks) visit(i, i * threads + thread);
    });
  };
  const auto for_chunks_from = [&](int first, auto visit) {
#pragma unroll 2
    for (int chunk = first + thread; chunk < arguments.chunks; chunk += threads) visit(chunk);
  };

  const int target = arguments.targets[blockIdx.x];
  HeldTerms held[kHeldChunks] = {};
  for_held_chunks([&](int i, int chunk) { held[i].halves = row[chunk]; });  // without waiting for the target
  if (target < 0) {
    if (thread == 0) arguments.losses[blockIdx.x] = 0;
    if (arguments.write_gradient) for_chunks_from(0, [&](int chunk) { row[chunk] = uint4{}; });
    return;
  }

  const float target_score = ptx::unpack_low(reinterpret_cast<const uint16_t*>(row)[target]) +
                             reinterpret_cast<const float*>(arguments.bias)[target];

  Partition partition = Partition::empty();
  for_held_chunks([&](int i, int chunk) {
    Floats x = arguments.scores(held[i].halves, chunk);
    partition.add(x);
    held[i].hold(x, partition);
  });
  for_chunks_from(kHeldChunks * threads, [&](int chunk) {
    Floats x = arguments.scores(row[chunk], chunk);
    partition.add(x);
  });
  partition = reduce_block(partition, Partition::empty(), [](Partition own) {
    own.raise_to(max_lanes(own.exponent));
    return Partition{own.exponent, sum_lanes(own.sum)};
  });

  if (thread == 0) {
    arguments.losses[blockIdx.x] = (ptx::log2(partition.sum) - fmaf(target_score, kLog2E, -partition.exponent)) * kLn2;
  }
  if (!arguments.write_gradient) return;

  const float per_sum = ptx::reciprocal(partition.sum);
  const float target_gradient = partition.term(target_score) * per_sum - 1;
  const auto write_gradient = [&](int chunk, Floats x, float factor) {
    unrolled<kChunkSize>([&](int i) { x[i] *= factor; });
    if (chunk == target / kChunkSize) {
      unrolled<kChunkSize>([&](int i) { x[i] = i == target % kChunkSize ? target_gradient : x[i]; });
    }
    row[chunk] = pack(x);
  };
  for_held_chunks([&](int i, int chunk) {
    write_gradient(chunk, held[i].terms(), ptx::exp2(held[i].exponent - partition.exponent) * per_sum);
  });
  for_chunks_from(kHeldChunks * threads, [&](int chunk) {
    Floats x = arguments.scores(row[chunk], chunk);
    unrolled<kChunkSize>([&](int i) { x[i] = partition.term(x[i]); });
    write_gradient(chunk, x, per_sum);
  });
}

}  // namespace

void launch(Backend& backend, const CrossEntropy& operation) {
  const auto chunks = static_cast<int>(operation.logits.columns() / kChunkSize);
  const auto threads = static_cast<int>(lesser(round_up(ceil_div(chunks, kHeldChunks), kWarpSize), kMaxLossThreads));
  run(backend, cross_entropy_kernel,
      {dim3(checked_rows(operation.logits.rows())), threads, kWarpSize * sizeof(Partition)},
      {.logits = chunks_of(operation.logits),
       .bias = operation.bias.data<float4>(),
       .chunks = chunks,
       .classes = static_cast<int>(operation.classes),
       .targets = operation.targets.data<int32_t>(),
       .losses = operation.losses.data<float>(),
       .write_gradient = operation.write_gradient});
}

}  // namespace kronika::kernels::cuda
