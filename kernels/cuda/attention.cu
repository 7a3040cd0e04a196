#include "kernels/cuda/attention.cuh"

namespace kronika::kernels::cuda {
namespace {

constexpr int kForwardThreads = 128;
constexpr int kWarpQueries = 32;
constexpr int kForwardQueries = kForwardThreads / kWarpSize * kWarpQueries;

template <int kHeadSize>
struct ForwardMemory {
  uint4 queries[kForwardQueries * kHeadSize / kChunkSize];  // and, at the end, outputs
  KeyStage<kHeadSize> stages[2];
};

/// The softmax of a warp's queries over the keys so far.
class OnlineSoftmax {
 public:
  static constexpr int kLaneRows = kWarpQueries / 8;

  KRONIKA_DEVICE OnlineSoftmax() {
    unrolled<kLaneRows>([&](int r) { shifts_[r] = -INFINITY; });
  }

  /// Turns products into weights that are not yet divided by their sum, and brings `output` to the same scale.
  template <class Products, class Output>
  KRONIKA_DEVICE void add(Products& products, Output& output, float exponent_scale) {
    unrolled<kLaneRows>([&](int r) {
      float largest = products(r, 0);
      unrolled<Products::kLaneColumns>([&](int c) { largest = fmaxf(largest, products(r, c)); });
      const float shift = fmaxf(shifts_[r], max_lanes<kLanesPerRow>(largest) * exponent_scale);
      const float shrink = ptx::exp2(shifts_[r] - shift);
      shifts_[r] = shift;
      sums_[r] *= shrink;
      unrolled<Output::kLaneColumns>([&](int c) { output(r, c) *= shrink; });
    });
    products.for_each([&](int r, int, float& x) {
      x = ptx::exp2(fmaf(x, exponent_scale, -shifts_[r]));
      sums_[r] += x;
    });
  }

  /// Divides row `r` of `output` by its sum, multiplies it by `factor`, and returns the log of the sum of exp(score).
  template <class Output>
  KRONIKA_DEVICE float finish(int r, Output& output, float factor) const {
    const float sum = sum_lanes<kLanesPerRow>(sums_[r]);
    factor *= ptx::reciprocal(sum);
    unrolled<Output::kLaneColumns>([&](int c) { output(r, c) *= factor; });
    return (shifts_[r] + ptx::log2(sum)) * kLn2;
  }

 private:
  float shifts_[kLaneRows];     // the largest exponent of 2
  float sums_[kLaneRows] = {};  // over this lane's columns only
};

/// A block owns 128 queries of one head, and a warp 32 of them, whose operand and output stay in registers while the
/// keys and values pass through shared memory. The blocks of a head are neighbours, so they share its keys in L2.
template <int kHeadSize, bool kDropout>
__global__ void __launch_bounds__(kForwardThreads, 2) attention_kernel(const AttentionArguments arguments) {
  constexpr int kKeys = KeyStage<kHeadSize>::kKeys;
  constexpr int kLaneRows = OnlineSoftmax::kLaneRows;
  const unsigned tiles = arguments.query_tiles(kForwardQueries);
  const Head head = arguments.head(blockIdx.x / tiles);
  const int block_first = static_cast<int>(blockIdx.x % tiles * kForwardQueries);

  arguments.for_filler(arguments.query_offsets, arguments.query_rows, [&](int row, int chunk) {
    *arguments.output.at(row, chunk) = uint4{};
    if (chunk < arguments.heads) arguments.log_sum(chunk, row) = 0;
  });
  if (block_first >= head.queries) return;

  auto& memory = *shared_memory<ForwardMemory<kHeadSize>>();
  const SharedTile<kHeadSize> block_queries{memory.queries};
  load_async<kForwardQueries, kForwardThreads>(block_queries, head.queries_of(arguments.query, block_first),
                                               head.queries - block_first);
  memory.stages[0].template start_loading<kForwardThreads>(arguments, head, 0);

  const int warp_first = uniform_warp_index() * kWarpQueries;
  const int first = block_first + warp_first;
  const int present = head.queries - first;
  uint32_t row_keys[kLaneRows] = {};
  if constexpr (kDropout) {
    unrolled<kLaneRows>([&](int r) {
      const int query = tile_row(r) < present ? first + tile_row(r) : 0;
      row_keys[r] = arguments.dropout.row_key(arguments.dropout.row_seeds[head.first_query + query], head.index);
    });
  }
  finish_copies();
  ptx::sync_block();

  const SharedTile<kHeadSize> own_rows = block_queries.from(warp_first);
  const auto queries = Operand<kWarpQueries, kHeadSize>::load(own_rows);
  Accumulator<kWarpQueries, kHeadSize> output;
  OnlineSoftmax softmax;
  stream_keys<kForwardThreads>(arguments, head, memory.stages, [&](KeyStage<kHeadSize>& stage, int first_key) {
    if (present <= 0) return;
    Accumulator<kWarpQueries, kKeys> weights;
    weights.template add_product<kHeadSize>(queries, stage.keys().transposed());
    if (const int keys = head.keys - first_key; keys < kKeys) {
      weights.for_each([&](int, int c, float& x) { x = tile_column(c) < keys ? x : -INFINITY; });
    }
    softmax.add(weights, output, arguments.exponent_scale);
    if constexpr (kDropout) {
      weights.for_each([&](int r, int c, float& x) {
        x = arguments.dropout.keeps(row_keys[r], stage.dropout_keys[tile_column(c)]) ? x : 0;
      });
    }
    output.template add_product<kKeys>(weights.rounded(), stage.values());
  });
  if (present <= 0) return;

  unrolled<kLaneRows>([&](int r) {
    const float log_sum = softmax.finish(r, output, arguments.dropout.scale);
    if (tile_column(0) == 0 && tile_row(r) < present) {
      arguments.log_sum(head.index, head.first_query + first + tile_row(r)) = log_sum;
    }
  });
  output.rounded().store(head.queries_of(arguments.output, first), present, own_rows);
}

template <int kHeadSize>
void run_forward(Backend& backend, const AttentionArguments& arguments) {
  const int64_t blocks = greater(1, int64_t{arguments.all_heads()} * arguments.query_tiles(kForwardQueries));
  const bool dropout = arguments.dropout.row_seeds != nullptr;
  run(backend, dropout ? attention_kernel<kHeadSize, true> : attention_kernel<kHeadSize, false>,
      {dim3(blocks), kForwardThreads, sizeof(ForwardMemory<kHeadSize>)}, arguments);
}

}  // namespace

void launch(Backend& backend, const Attention& operation) {
  const AttentionArguments arguments(operation);
  if (arguments.head_size == 64) {
    run_forward<64>(backend, arguments);
  } else {
    run_forward<32>(backend, arguments);
  }
}

}  // namespace kronika::kernels::cuda
