// Forward-backward in logarithms, shifted at every row so that they stay small in a sequence of any length. The two
// halves of a row of scratch pass through two states:
//
//     after the walks       past: the score of reaching each class         future: that of going on from it
//     after the marginals   leaving: past + emissions - shift              onward: future + emissions - log sum
//
// A step from class i to class j then has the probability exp(leaving[row - 1, i] + transitions[i, j] + onward[row,
// j]).
#include <cfloat>

#include "kernels/crf.h"
#include "kernels/cuda/kernel.cuh"

namespace kronika::kernels::cuda {
namespace {

constexpr int kClassLanes = 4;
constexpr int kWarps = 16;  // of a block, in the last two kernels
static_assert(kMaxCrfClasses <= kWarpSize * kChunkSize && kMaxCrfClasses * kClassLanes <= 1024);

struct CrfArguments {
  int rows;
  int columns;
  int classes;
  int sequences;
  const int32_t* offsets;
  const int32_t* targets;
  uint4* emissions;
  const float* bias;
  const float* transitions;
  const float* start;
  const float* end;
  float* steps;  // [2 directions, classes arrived at, columns left]
  float* scratch;
  float* losses;
  float* transitions_gradient;
  float* start_gradient;
  float* end_gradient;

  KRONIKA_DEVICE int chunks() const { return columns / kChunkSize; }
  KRONIKA_DEVICE float* half_row(int row, int half) const { return scratch + (int64_t{row} * 2 + half) * columns; }
  KRONIKA_DEVICE float emission(int row, int label) const {
    const uint32_t pair = reinterpret_cast<const uint32_t*>(emissions)[(int64_t{row} * columns + label) / 2];
    return (label % 2 == 0 ? ptx::unpack_low(pair) : ptx::unpack_high(pair)) + bias[label];
  }
};

KRONIKA_DEVICE Floats load_chunk(const float* array, int chunk) {
  return load_floats(reinterpret_cast<const float4*>(array), chunk);
}

KRONIKA_DEVICE float exponential(float x) { return ptx::exp2(x * kLog2E); }

KRONIKA_DEVICE float max_with(float largest, const Floats& x) {
  unrolled<kChunkSize>([&](int i) { largest = fmaxf(largest, x[i]); });
  return largest;
}

/// A running sum of exponentials, held as exp(largest) x sum.
struct LogSum {
  float largest = -FLT_MAX;
  float sum = 0;

  KRONIKA_DEVICE void add(const Floats& scores) {
    raise_to(max_with(largest, scores));
    unrolled<kChunkSize>([&](int i) { sum += exponential(scores[i] - largest); });
  }

  /// The logarithm of the total of each run of `kLanes` lanes, less `shift`.
  template <int kLanes>
  KRONIKA_DEVICE float over_lanes(float shift = 0) {
    raise_to(max_lanes<kLanes>(largest));
    return largest - shift + kLn2 * ptx::log2(sum_lanes<kLanes>(sum));
  }

  KRONIKA_DEVICE void raise_to(float higher) {
    sum *= exponential(largest - higher);
    largest = higher;
  }
};

/// Lays the transitions out so that both walks read them in chunks, and clears their padding.
__global__ void arrange_steps_kernel(const CrfArguments crf) {
  for_each_index(2 * crf.classes * crf.columns, [&](int64_t index) {
    const int left = static_cast<int>(index) % crf.columns;
    const int line = static_cast<int>(index) / crf.columns;
    const int source = line < crf.classes ? left * crf.columns + line : (line - crf.classes) * crf.columns + left;
    crf.steps[index] = left < crf.classes ? crf.transitions[source] : 0;
  });
}

/// A block walks sequence blockIdx.x, forward or, if blockIdx.y is 1, backward. Four lanes own a class and take turns
/// at the chunks of classes that lead to it. Shared memory holds the scores of two rows in turn, so a row needs one
/// barrier.
__global__ void __launch_bounds__(kMaxCrfClasses* kClassLanes) walk_kernel(const CrfArguments crf) {
  const int first = crf.offsets[blockIdx.x];
  const int length = crf.offsets[blockIdx.x + 1] - first;
  if (length == 0) return;
  const int half = static_cast<int>(blockIdx.y);
  const int column = static_cast<int>(threadIdx.x / kClassLanes);
  const int lane = static_cast<int>(threadIdx.x % kClassLanes);
  const auto label = static_cast<int>(lesser(column, crf.classes - 1));
  const float* steps = crf.steps + (half * crf.classes + label) * crf.columns;

  int row = half == 0 ? first : first + length - 1;
  float arriving = (half == 0 ? crf.start : crf.end)[label];
  float emission = crf.emission(row, label);
#pragma unroll 1
  for (int done = 1;; ++done) {
    float* leaving = shared_memory<float>() + done % 2 * crf.columns;
    if (lane == 0) {
      crf.half_row(row, half)[column] = arriving;
      leaving[column] = column < crf.classes ? arriving + emission : -INFINITY;
    }
    if (done == length) return;
    row += 1 - 2 * half;
    emission = crf.emission(row, label);
    ptx::sync_block();
    float shift = -FLT_MAX;
    LogSum paths;
#pragma unroll 1
    for (int chunk = lane; chunk * kChunkSize < crf.classes; chunk += kClassLanes) {
      const Floats scores = load_chunk(leaving, chunk);
      shift = max_with(shift, scores);
      paths.add(scores + load_chunk(steps, chunk));
    }
    arriving = paths.over_lanes<kClassLanes>(max_lanes<kClassLanes>(shift));
  }
}

/// Warp: writes the gradient of one row, moves its scratch to the second state and returns its share of the loss.
KRONIKA_DEVICE float finish_row(const CrfArguments& crf, int row, bool first, bool last) {
  const int chunk = lane_index();
  const bool present = chunk < crf.chunks();
  const int counted = crf.classes - chunk * kChunkSize;
  const int64_t place = int64_t{row} * crf.chunks() + chunk;
  const int target = crf.targets[row];
  const float target_emission = crf.emission(row, target);
  const float target_steps =
      (first ? crf.start[target] : crf.transitions[crf.targets[row - 1] * crf.columns + target]) +
      (last ? crf.end[target] : 0);
  Floats leaving{};
  Floats onward{};
  Floats through{};
  if (present) {
    const Floats emissions = unpack(crf.emissions[place]) + load_chunk(crf.bias, chunk);
    const Floats future = load_chunk(crf.half_row(row, 1), chunk);
    leaving = load_chunk(crf.half_row(row, 0), chunk) + emissions;
    onward = future + emissions;
    through = leaving + future;
  }
  unrolled<kChunkSize>([&](int i) {
    if (i >= counted) leaving[i] = through[i] = -INFINITY;
  });
  LogSum paths;
  paths.add(through);
  const float log_sum = paths.over_lanes<kWarpSize>();
  const float largest = max_lanes(max_with(-FLT_MAX, leaving));
  const float shift = last ? log_sum : largest;  // so that exp(leaving + end) is a probability
  ptx::sync_warp();                              // every lane has read the target's emission
  if (present) {
    Floats gradient;
    unrolled<kChunkSize>([&](int i) {
      gradient[i] = exponential(through[i] - log_sum) - (chunk * kChunkSize + i == target ? 1.0F : 0.0F);
      leaving[i] -= shift;
      onward[i] -= log_sum;
    });
    crf.emissions[place] = pack(gradient);
    store_floats(reinterpret_cast<float4*>(crf.half_row(row, 0)), chunk, leaving);
    store_floats(reinterpret_cast<float4*>(crf.half_row(row, 1)), chunk, onward);
  }
  return shift - target_emission - target_steps;
}

/// A block owns a sequence, a warp a row and a lane a chunk. One more block clears the filler rows.
__global__ void __launch_bounds__(kWarps* kWarpSize) marginals_kernel(const CrfArguments crf) {
  const bool filler = static_cast<int>(blockIdx.x) == crf.sequences;
  const int first = crf.offsets[blockIdx.x];
  const int end = filler ? crf.rows : crf.offsets[blockIdx.x + 1];
  float loss = 0;
#pragma unroll 1
  for (int row = first + uniform_warp_index(); row < end; row += kWarps) {
    if (!filler) {
      loss += finish_row(crf, row, row == first, row == end - 1);
    } else if (lane_index() < crf.chunks()) {
      crf.emissions[int64_t{row} * crf.chunks() + lane_index()] = uint4{};
    }
  }
  loss = reduce_block(lane_index() == 0 ? loss : 0.0F, 0.0F, [](float term) { return sum_lanes(term); });
  for (int row = first + static_cast<int>(threadIdx.x); row < end; row += kWarps * kWarpSize) {
    crf.losses[row] = row == first ? loss : 0;
  }
}

/// This warp's part of the gradient of one transition.
KRONIKA_DEVICE float sum_steps(const CrfArguments& crf, int from, int to) {
  const float transition = crf.transitions[from * crf.columns + to];
  float sum = 0;
#pragma unroll 1
  for (int sequence = 0; sequence < crf.sequences; ++sequence) {
    const int end = crf.offsets[sequence + 1];
#pragma unroll 4
    for (int row = crf.offsets[sequence] + 1 + warp_index(); row < end; row += kWarps) {
      const int taken = crf.targets[row - 1] * crf.columns + crf.targets[row];
      sum += exponential(crf.half_row(row - 1, 0)[from] + transition + crf.half_row(row, 1)[to]) -
             (taken == from * crf.columns + to ? 1.0F : 0.0F);
    }
  }
  return sum;
}

/// This warp's part of the gradient of one score of the start, or of the end.
KRONIKA_DEVICE float sum_boundaries(const CrfArguments& crf, bool at_start, int label) {
  const float boundary = (at_start ? crf.start : crf.end)[label];
  float sum = 0;
#pragma unroll 1
  for (int sequence = warp_index(); sequence < crf.sequences; sequence += kWarps) {
    const int first = crf.offsets[sequence];
    const int end = crf.offsets[sequence + 1];
    if (first == end) continue;
    const int row = at_start ? first : end - 1;
    sum +=
        exponential(boundary + crf.half_row(row, at_start ? 1 : 0)[label]) - (crf.targets[row] == label ? 1.0F : 0.0F);
  }
  return sum;
}

/// A block owns the transitions from class blockIdx.y into 32 classes; two more rows of blocks own the start and the
/// end. The warps take turns at the rows, and their sums are added in order.
__global__ void __launch_bounds__(kWarps* kWarpSize) parameters_kernel(const CrfArguments crf) {
  const int from = static_cast<int>(blockIdx.y);
  const int to = static_cast<int>(blockIdx.x) * kWarpSize + lane_index();
  const bool present = to < crf.classes;
  float sum = 0;
  if (present) sum = from < crf.classes ? sum_steps(crf, from, to) : sum_boundaries(crf, from == crf.classes, to);
  float* of_threads = shared_memory<float>();
  of_threads[threadIdx.x] = sum;
  ptx::sync_block();
  if (warp_index() > 0 || !present) return;
  for (int warp = 1; warp < kWarps; ++warp) sum += of_threads[warp * kWarpSize + lane_index()];
  float* gradient = from < crf.classes    ? crf.transitions_gradient + from * crf.columns
                    : from == crf.classes ? crf.start_gradient
                                          : crf.end_gradient;
  gradient[to] += sum;
}

}  // namespace

void launch(Backend& backend, const Crf& operation) {
  constexpr int kThreads = kWarps * kWarpSize;
  constexpr int kFloatBytes = sizeof(float);
  const auto columns = static_cast<int>(operation.emissions.columns());
  const int64_t step_count = 2 * operation.classes * columns;
  const CrfArguments crf{.rows = checked_rows(operation.emissions.rows()),
                         .columns = columns,
                         .classes = operation.classes,
                         .sequences = checked_rows(operation.sequences.count()),
                         .offsets = operation.sequences.offsets.data<int32_t>(),
                         .targets = operation.targets.data<int32_t>(),
                         .emissions = chunks_of(operation.emissions),
                         .bias = operation.bias.data<float>(),
                         .transitions = operation.transitions.data<float>(),
                         .start = operation.start.data<float>(),
                         .end = operation.end.data<float>(),
                         .steps = backend.workspace<float>(step_count),
                         .scratch = operation.scratch.data<float>(),
                         .losses = operation.losses.data<float>(),
                         .transitions_gradient = operation.transitions_gradient.data<float>(),
                         .start_gradient = operation.start_gradient.data<float>(),
                         .end_gradient = operation.end_gradient.data<float>()};
  run(backend, arrange_steps_kernel, flat_geometry(backend, step_count), crf);
  run(backend, walk_kernel, {dim3(crf.sequences, 2), columns * kClassLanes, 2 * columns * kFloatBytes}, crf);
  run(backend, marginals_kernel, {dim3(crf.sequences + 1), kThreads, kWarps * kFloatBytes}, crf);
  run(backend, parameters_kernel,
      {dim3(ceil_div(crf.classes, kWarpSize), crf.classes + 2), kThreads, kThreads * kFloatBytes}, crf);
}

}  // namespace kronika::kernels::cuda
