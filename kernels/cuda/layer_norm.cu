#include "kernels/cuda/column_sums.cuh"
#include "kernels/layer_norm.h"

// A team holds whole rows in registers, a chunk to a thread, so each tensor is read or written once.
namespace kronika::kernels::cuda {
namespace {

constexpr int kBatch = RowWalk::kBatch;
constexpr int kMaxNormThreads = kMaxLayerNormColumns / kChunkSize;  // also what a multiprocessor holds at least

/// Sums across a team. Teams of several warps meet in shared memory, whose two halves take turns, so that one barrier
/// is enough.
template <int kCount>
class TeamSums {
 public:
  struct alignas(16) Values {
    float of[kCount];
  };
  static constexpr int kMaxWarps = kMaxNormThreads / kWarpSize;
  static constexpr int kSharedBytes = 2 * kMaxWarps * sizeof(Values);

  KRONIKA_DEVICE explicit TeamSums(const RowWalk& walk)
      : lanes_(walk.lanes), first_warp_(walk.team() * walk.lanes / kWarpSize) {}

  /// Replaces each value by its team's sum. All threads of the block must call it.
  KRONIKA_DEVICE void add_up(Values& values) {
#pragma unroll
    for (int mask = kWarpSize / 2; mask > 0; mask /= 2) {
      if (mask < lanes_) unrolled<kCount>([&](int i) { values.of[i] += ptx::shuffle_xor(values.of[i], mask); });
    }
    if (lanes_ <= kWarpSize) return;
    Values* of_warps = shared_memory<Values>() + half_;
    half_ ^= kMaxWarps;
    if (lane_index() == 0) of_warps[warp_index()] = values;
    ptx::sync_block();
    values = of_warps[first_warp_];
#pragma unroll 1
    for (int warp = 1; warp < lanes_ / kWarpSize; ++warp) {
      const Values other = of_warps[first_warp_ + warp];
      unrolled<kCount>([&](int i) { values.of[i] += other.of[i]; });
    }
  }

 private:
  int lanes_;
  int first_warp_;
  int half_ = 0;
};

/// Whichever of the two dropouts is on.
struct NormDropout {
  NormDropout(const Dropout& input, const Dropout& output)
      : mask(input.rate > 0 ? input : output), on_input(input.rate > 0), on_output(output.rate > 0) {}

  DropoutMask mask;
  bool on_input;
  bool on_output;
};

/// Dropout on the columns of one thread.
class ChunkDropout {
 public:
  KRONIKA_DEVICE ChunkDropout(const DropoutMask& mask, int chunk) : mask_(mask) {
    unrolled<kChunkSize>([&](int i) { column_keys_[i] = ptx::opaque(dropout_column_key(chunk * kChunkSize + i)); });
  }

  KRONIKA_DEVICE void apply(Floats& x, uint32_t row_seed) const {
    const uint32_t row_key = mask_.row_key(row_seed);
    unrolled<kChunkSize>([&](int i) { x[i] = mask_.keeps(row_key, column_keys_[i]) ? x[i] * mask_.scale : 0; });
  }

 private:
  DropoutMask mask_;
  uint32_t column_keys_[kChunkSize];
};

struct NormArguments {
  RowWalk walk;
  NormDropout dropout;
  const uint4* input;
  const float4* bias;
  const uint4* residual;
  const float4* weight;
  const float4* shift;
  float epsilon;
  float per_column;  // 1 / columns
  uint4* output;
  uint4* normalized;
  float* inverse_deviation;
};

using ForwardSums = TeamSums<kBatch>;

__global__ void __launch_bounds__(kMaxNormThreads, 1) layer_norm_kernel(const NormArguments arguments) {
  const RowWalk& walk = arguments.walk;
  const Floats bias = walk.columns_of(arguments.bias);
  const Floats weight = walk.columns_of(arguments.weight);
  const Floats shift = walk.columns_of(arguments.shift);
  const ChunkDropout dropout(arguments.dropout.mask, walk.chunk());
  ForwardSums team(walk);

  walk.for_each_batch([&](const RowWalk::Batch& batch) {
    TwoChunks loaded[kBatch] = {};
    uint32_t seeds[kBatch] = {};
    batch.for_each([&](int r, int row) {
      loaded[r].first = arguments.input[walk.at(row)];
      if (arguments.residual != nullptr) loaded[r].second = arguments.residual[walk.at(row)];
      seeds[r] = arguments.dropout.mask.row_seed(row);
    });

    // Threads without columns hold zeros, and rows past the end are computed but not stored.
    Floats x[kBatch];
    ForwardSums::Values sums{};
    unrolled<kBatch>([&](int r) {
      x[r] = unpack(loaded[r].first) + bias;
      if (arguments.dropout.on_input) dropout.apply(x[r], seeds[r]);
      x[r] += unpack(loaded[r].second);
      unrolled<kChunkSize>([&](int i) { sums.of[r] += x[r][i]; });
    });
    team.add_up(sums);

    ForwardSums::Values squares;
    unrolled<kBatch>([&](int r) {
      const float mean = sums.of[r] * arguments.per_column;
      unrolled<kChunkSize>([&](int i) { x[r][i] -= mean; });
      squares.of[r] = walk.has_columns() ? dot(x[r], x[r]) : 0;
    });
    team.add_up(squares);

    batch.for_each([&](int r, int row) {
      const float inverse_deviation =
          ptx::reciprocal(ptx::square_root(squares.of[r] * arguments.per_column + arguments.epsilon));
      unrolled<kChunkSize>([&](int i) { x[r][i] *= inverse_deviation; });
      if (arguments.normalized != nullptr) {
        arguments.normalized[walk.at(row)] = pack(x[r]);
        if (walk.chunk() == 0) arguments.inverse_deviation[row] = inverse_deviation;
      }
      unrolled<kChunkSize>([&](int i) { x[r][i] = x[r][i] * weight[i] + shift[i]; });
      if (arguments.dropout.on_output) dropout.apply(x[r], seeds[r]);
      arguments.output[walk.at(row)] = pack(x[r]);
    });
  });
}

struct NormBackwardArguments {
  RowWalk walk;
  NormDropout dropout;
  const uint4* output_gradient;
  const uint4* normalized;
  const float* inverse_deviation;
  const float4* weight;
  float per_column;
  uint4* input_gradient;
  uint4* residual_gradient;
  ColumnSums parameter_gradients;  // weight, shift and bias
};

using BackwardSums = TeamSums<2 * kBatch>;

/// With h = weight x the gradient of the output, the sum's gradient is
/// (h - mean(h) - normalized mean(h normalized)) inverse_deviation.
__global__ void __launch_bounds__(kMaxNormThreads, 1)
    layer_norm_backward_kernel(const NormBackwardArguments arguments) {
  const RowWalk& walk = arguments.walk;
  const Floats weight = walk.columns_of(arguments.weight);
  const ChunkDropout dropout(arguments.dropout.mask, walk.chunk());
  BackwardSums team(walk);
  Floats weight_gradient{};
  Floats shift_gradient{};
  Floats bias_gradient{};

  walk.for_each_batch([&](const RowWalk::Batch& batch) {
    TwoChunks loaded[kBatch] = {};
    uint32_t seeds[kBatch] = {};
    float inverse_deviations[kBatch] = {};
    batch.for_each([&](int r, int row) {
      loaded[r] = {arguments.output_gradient[walk.at(row)], arguments.normalized[walk.at(row)]};
      seeds[r] = arguments.dropout.mask.row_seed(row);
      inverse_deviations[r] = arguments.inverse_deviation[row];
    });
    // Rows stay packed while the team adds up, and are unpacked again afterwards, to save registers.
    const auto gradient_of = [&](int r) {
      Floats gradient = unpack(loaded[r].first);
      if (arguments.dropout.on_output) dropout.apply(gradient, seeds[r]);
      return gradient;
    };

    BackwardSums::Values sums{};
    batch.for_each([&](int r, int) {
      Floats gradient = gradient_of(r);
      const Floats normalized = unpack(loaded[r].second);
      shift_gradient += gradient;
      sums.of[2 * r] = dot(gradient, weight);
      unrolled<kChunkSize>([&](int i) { gradient[i] *= normalized[i]; });
      weight_gradient += gradient;
      sums.of[2 * r + 1] = dot(gradient, weight);
    });
    team.add_up(sums);

    batch.for_each([&](int r, int row) {
      Floats gradient = gradient_of(r);
      const Floats normalized = unpack(loaded[r].second);
      const float mean = sums.of[2 * r] * arguments.per_column;
      const float projection = sums.of[2 * r + 1] * arguments.per_column;
      unrolled<kChunkSize>([&](int i) {
        gradient[i] = (gradient[i] * weight[i] - mean - normalized[i] * projection) * inverse_deviations[r];
      });
      if (arguments.residual_gradient != nullptr) arguments.residual_gradient[walk.at(row)] = pack(gradient);
      if (arguments.dropout.on_input) dropout.apply(gradient, seeds[r]);
      bias_gradient += gradient;
      arguments.input_gradient[walk.at(row)] = pack(gradient);
    });
  });

  arguments.parameter_gradients.store(walk, weight_gradient, 0);
  arguments.parameter_gradients.store(walk, shift_gradient, 1);
  arguments.parameter_gradients.store(walk, bias_gradient, 2);
}

}  // namespace

void launch(Backend& backend, const LayerNorm& operation) {
  const RowWalk walk = RowWalk::in_whole_rows(operation.input);
  Geometry geometry = walk.geometry(backend, 8);
  geometry.shared_bytes = ForwardSums::kSharedBytes;
  run(backend, layer_norm_kernel, geometry,
      {.walk = walk,
       .dropout = NormDropout(operation.input_dropout, operation.output_dropout),
       .input = chunks_of(operation.input),
       .bias = operation.bias.data<float4>(),
       .residual = chunks_of(operation.residual),
       .weight = operation.weight.data<float4>(),
       .shift = operation.shift.data<float4>(),
       .epsilon = operation.epsilon,
       .per_column = 1.0F / operation.input.columns(),
       .output = chunks_of(operation.output),
       .normalized = chunks_of(operation.normalized),
       .inverse_deviation = operation.inverse_deviation.data<float>()});
}

void launch(Backend& backend, const LayerNormBackward& operation) {
  const RowWalk walk = RowWalk::in_whole_rows(operation.normalized);
  Geometry geometry = walk.geometry(backend, kMaxNormThreads / greater(1, walk.threads()));
  geometry.shared_bytes = BackwardSums::kSharedBytes;
  const ColumnSums sums(backend, walk, geometry, 3);
  run(backend, layer_norm_backward_kernel, geometry,
      {.walk = walk,
       .dropout = NormDropout(operation.input_dropout, operation.output_dropout),
       .output_gradient = chunks_of(operation.output_gradient),
       .normalized = chunks_of(operation.normalized),
       .inverse_deviation = operation.inverse_deviation.data<float>(),
       .weight = operation.weight.data<float4>(),
       .per_column = 1.0F / operation.normalized.columns(),
       .input_gradient = chunks_of(operation.input_gradient),
       .residual_gradient = chunks_of(operation.residual_gradient),
       .parameter_gradients = sums});
  sums.add_to(backend, {operation.weight_gradient, operation.shift_gradient, operation.bias_gradient});
}

}  // namespace kronika::kernels::cuda
