#include "kernels/cuda/pipeline.cuh"
#include "kernels/cuda/weight_gradient.h"

namespace kronika::kernels::cuda {
namespace {

constexpr int kTileOutputs = 256;
constexpr int kTileInputs = 128;
constexpr int kWarpSide = 64;
constexpr int kStepRows = 64;

struct GradientArguments {
  GlobalTile output_gradient, input;
  const float* row_factors;  // or null for ones
  int rows;
  int outputs;
  int inputs;
  int output_tiles;
  int input_tiles;
  int splits;  // of the rows among blocks
  float* weight_gradient;
  float* bias_gradient;  // or null
  float* partials;       // with several splits, the sums of each: those of the weight and then those of the bias

  constexpr int64_t weights() const { return int64_t{outputs} * inputs; }
  constexpr int64_t split_sums() const { return weights() + outputs; }
};

struct alignas(128) GradientStage {
  KRONIKA_DEVICE SharedTile<kTileOutputs> gradients() { return {gradient_chunks}; }
  KRONIKA_DEVICE SharedTile<kTileInputs> inputs() { return {input_chunks}; }

  uint4 gradient_chunks[kStepRows * kTileOutputs / kChunkSize];
  uint4 input_chunks[kStepRows * kTileInputs / kChunkSize];
  float4 row_factors[kStepRows / 4];
};

/// A block owns 256 x 128 of the weight's gradient for one split of the rows, and a warp 64 x 64. The bias's gradient
/// is one more column of the product, in the warps that own the first inputs; each scheduler has one of those.
__global__ void __launch_bounds__(kProductThreads, 1) weight_gradient_kernel(const GradientArguments arguments) {
  auto& stages = *shared_memory<GradientStage[2]>();
  const int tile = static_cast<int>(blockIdx.x);
  const int block_output = tile / arguments.input_tiles * kTileOutputs;
  const int block_input = tile % arguments.input_tiles * kTileInputs;
  const int warp = uniform_warp_index();
  const int first_output = block_output + (warp & 3) * kWarpSide;
  const int first_input = block_input + (warp >> 2) * kWarpSide;
  const bool has_sums = first_output < arguments.outputs && first_input < arguments.inputs;
  const bool has_bias = arguments.bias_gradient != nullptr && first_input == 0;

  if (arguments.row_factors == nullptr && threadIdx.x < kStepRows / 4) {
    for (GradientStage& stage : stages) stage.row_factors[threadIdx.x] = float4{1, 1, 1, 1};
  }

  Accumulator<kWarpSide, kWarpSide> sums;
  float bias_sums[kWarpSide / 16][4] = {};
  stream_stages(
      stages, Steps::part((arguments.rows + kStepRows - 1) / kStepRows, static_cast<int>(blockIdx.y), arguments.splits),
      [&](GradientStage& stage, int step) {
        const int first = step * kStepRows;
        const int present = arguments.rows - first;
        load_async<kStepRows, kProductThreads>(stage.gradients(), arguments.output_gradient.from(first, block_output),
                                               present, arguments.outputs - block_output);
        load_async<kStepRows, kProductThreads>(stage.inputs(), arguments.input.from(first, block_input), present,
                                               arguments.inputs - block_input);
        if (arguments.row_factors != nullptr)
          load_floats_async(stage.row_factors, arguments.row_factors + first, present);
      },
      [&](GradientStage& stage, int) {
        if (!has_sums) return;
        const auto gradients = stage.gradients().from(0, first_output - block_output).transposed();
        const auto inputs = stage.inputs().from(0, first_input - block_input);
        const auto add_step = [&](auto also) {
          unrolled<kStepRows / 16>([&](int k) {
            Operand<kWarpSide, 16> left;
            unrolled<kWarpSide / 16>([&](int m) { left.blocks[m][0] = gradients.left(m, k); });
            sums.add_slice(left, inputs.from(16 * k), 0);
            also(left, k);
          });
        };
        if (!has_bias) return add_step([](const Operand<kWarpSide, 16>&, int) {});
        add_step([&](const Operand<kWarpSide, 16>& left, int k) {
          uint32_t factors[2];
          unrolled<2>([&](int i) {
            const int c = 4 * k + 2 * i;
            factors[i] = ptx::pack(float_of(stage.row_factors, c), float_of(stage.row_factors, c + 1));
          });
          unrolled<kWarpSide / 16>(
              [&](int m) { ptx::mma(bias_sums[m], left.blocks[m][0].pairs, factors[0], factors[1]); });
        });
      });

  const bool adds = arguments.splits == 1;
  float* weights = adds ? arguments.weight_gradient : arguments.partials + blockIdx.y * arguments.split_sums();
  float* biases = adds ? arguments.bias_gradient : weights + arguments.weights();
  constexpr int kPairs = kWarpSide / 8;
  unrolled<kWarpSide / 8>([&](int r) {
    const int output = first_output + tile_row(r);
    if (output >= arguments.outputs) return;
    auto* row = reinterpret_cast<float2*>(weights + int64_t{output} * arguments.inputs + first_input + tile_column(0));
    const auto for_each_pair = [&](auto visit) {
      unrolled<kPairs>([&](int p) {
        if (first_input + 8 * p < arguments.inputs) visit(p, row[p * kLanesPerRow]);
      });
    };
    float2 before[kPairs] = {};  // all loads of a row go out before its first store
    if (adds) for_each_pair([&](int p, const float2& pair) { before[p] = pair; });
    for_each_pair(
        [&](int p, float2& pair) { pair = float2{before[p].x + sums(r, 2 * p), before[p].y + sums(r, 2 * p + 1)}; });
    if (has_bias && tile_column(0) == 0) biases[output] = (adds ? biases[output] : 0) + bias_sums[r / 2][r % 2 * 2];
  });
}

/// Adds the splits' sums to the gradients, in order.
__global__ void add_splits_kernel(const GradientArguments arguments) {
  const int64_t weight_chunks = arguments.weights() / kChunkSize;
  const int64_t split_chunks = arguments.split_sums() / kChunkSize;
  for_each_index(arguments.bias_gradient != nullptr ? split_chunks : weight_chunks, [&](int64_t chunk) {
    Floats sum{};
#pragma unroll 4
    for (int split = 0; split < arguments.splits; ++split) {
      sum += load_floats(reinterpret_cast<const float4*>(arguments.partials), split * split_chunks + chunk);
    }
    const bool of_weight = chunk < weight_chunks;
    auto* target = reinterpret_cast<float4*>(of_weight ? arguments.weight_gradient : arguments.bias_gradient);
    const int64_t place = of_weight ? chunk : chunk - weight_chunks;
    store_floats(target, place, load_floats(target, place) + sum);
  });
}

}  // namespace

void launch_with_row_factors(Backend& backend, const WeightGradient& operation, const float* row_factors) {
  const Matmul& product = operation.product;
  GradientArguments arguments{.output_gradient = GlobalTile::of(product.a),
                              .input = GlobalTile::of(product.b),
                              .row_factors = row_factors,
                              .rows = checked_rows(product.k()),
                              .outputs = checked_rows(product.m()),
                              .inputs = checked_rows(product.n()),
                              .output_tiles = static_cast<int>(ceil_div(product.m(), kTileOutputs)),
                              .input_tiles = static_cast<int>(ceil_div(product.n(), kTileInputs)),
                              .weight_gradient = product.c.data<float>(),
                              .bias_gradient = operation.bias_gradient.data<float>()};
  // Writing a tile's sums and reading them again moves as many bytes as five steps do.
  const int tiles = arguments.output_tiles * arguments.input_tiles;
  arguments.splits = best_splits(backend, tiles, ceil_div(arguments.rows, kStepRows), 5,
                                 Backend::kWorkspaceBytes / (arguments.split_sums() * int64_t{sizeof(float)}));
  if (arguments.splits > 1) arguments.partials = backend.workspace<float>(arguments.splits * arguments.split_sums());
  run(backend, weight_gradient_kernel, {dim3(tiles, arguments.splits), kProductThreads, 2 * sizeof(GradientStage)},
      arguments);
  if (arguments.splits == 1) return;
  run(backend, add_splits_kernel, flat_geometry(backend, arguments.split_sums() / kChunkSize), arguments);
}

void launch(Backend& backend, const WeightGradient& operation) { launch_with_row_factors(backend, operation, nullptr); }

}  // namespace kronika::kernels::cuda
