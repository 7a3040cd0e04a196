#include "kernels/cuda/column_sums.cuh"
#include "kernels/sum.h"

namespace kronika::kernels::cuda {
namespace {

struct PartialsArguments {
  const float4* partials;
  int blocks;
  int quads;
  float4* targets[ColumnSums::kMaxVectors];
};

constexpr int kPartialsQuads = 8;
constexpr int kPartialsSlices = 32;

KRONIKA_DEVICE void add_quad(float4& sum, float4 term) {
  sum = float4{sum.x + term.x, sum.y + term.y, sum.z + term.z, sum.w + term.w};
}

/// A block owns 32 columns of vector blockIdx.y. Each run of 8 threads adds up every 32nd partial sum.
__global__ void add_partials_kernel(const PartialsArguments arguments) {
  const int quad = static_cast<int>(blockIdx.x * kPartialsQuads + threadIdx.x % kPartialsQuads);
  const int slice = static_cast<int>(threadIdx.x / kPartialsQuads);
  const bool present = quad < arguments.quads;
  float4 sum{};
#pragma unroll 8
  for (int block = slice; present && block < arguments.blocks; block += kPartialsSlices) {
    add_quad(sum, arguments.partials[(int64_t{blockIdx.y} * arguments.blocks + block) * arguments.quads + quad]);
  }
  float4* of_threads = shared_memory<float4>();
  of_threads[threadIdx.x] = sum;
  ptx::sync_block();
  if (slice > 0 || !present) return;
  for (int other = 1; other < kPartialsSlices; ++other) add_quad(sum, of_threads[other * kPartialsQuads + threadIdx.x]);
  // Indexing the arguments by a variable would copy them to local memory.
  float4* target = blockIdx.y == 0   ? arguments.targets[0]
                   : blockIdx.y == 1 ? arguments.targets[1]
                                     : arguments.targets[2];
  add_quad(target[quad], sum);
}

struct ColumnSumArguments {
  RowWalk walk;
  const uint4* input;
  ColumnSums sums;
};

constexpr int kColumnSumBlocks = 5;  // on a multiprocessor

__global__ void __launch_bounds__(RowWalk::kThreads, kColumnSumBlocks)
    column_sum_kernel(const ColumnSumArguments arguments) {
  const RowWalk& walk = arguments.walk;
  Floats sums{};
  walk.for_each_row([&](int row) { return arguments.input[walk.at(row)]; },
                    [&](int, uint4 input) { sums += unpack(input); });
  arguments.sums.store(walk, sums);
}

struct SumArguments {
  const float* values;
  int64_t count;
  bool squares;
  double* partials;  // one for each block
  int blocks;
  double* total;
};

KRONIKA_DEVICE double sum_block(double value) {
  return reduce_block(value, 0.0, [](double term) { return sum_lanes(term); });
}

/// Each block leaves one partial sum. A chunk is added up in fp32, because most cards are very slow in fp64.
__global__ void partial_sum_kernel(const SumArguments arguments) {
  const auto term = [&](float value) { return arguments.squares ? value * value : value; };
  const int64_t chunks = arguments.count / kChunkSize;
  double sum = 0;
  for_each_index(chunks, [&](int64_t chunk) {
    const Floats values = load_floats(reinterpret_cast<const float4*>(arguments.values), chunk);
    float of_chunk = 0;
    unrolled<kChunkSize>([&](int i) { of_chunk += term(values[i]); });
    sum += of_chunk;
  });
  for_each_index(arguments.count % kChunkSize,
                 [&](int64_t index) { sum += term(arguments.values[chunks * kChunkSize + index]); });
  sum = sum_block(sum);
  if (threadIdx.x == 0) arguments.partials[blockIdx.x] = sum;
}

/// One block.
__global__ void total_sum_kernel(const SumArguments arguments) {
  double sum = 0;
  for_each_index(arguments.blocks, [&](int64_t block) { sum += arguments.partials[block]; });
  sum = sum_block(sum);
  if (threadIdx.x == 0) *arguments.total += sum;
}

}  // namespace

void ColumnSums::add_to(Backend& backend, std::initializer_list<Tensor> targets) const {
  if (blocks_ == 0) return;
  PartialsArguments arguments{partials_, blocks_, quads_, {}};
  int vectors = 0;
  for (const Tensor& target : targets) {
    if (target) arguments.targets[vectors++] = target.data<float4>();
  }
  constexpr int kThreads = kPartialsQuads * kPartialsSlices;
  run(backend, add_partials_kernel,
      {dim3(ceil_div(quads_, kPartialsQuads), vectors), kThreads, kThreads * sizeof(float4)}, arguments);
}

void launch(Backend& backend, const ColumnSum& operation) {
  const RowWalk walk = RowWalk::in_strips(operation.input);
  Geometry geometry = walk.geometry(backend, kColumnSumBlocks);
  const ColumnSums sums(backend, walk, geometry);
  run(backend, column_sum_kernel, geometry, {walk, chunks_of(operation.input), sums});
  sums.add_to(backend, {operation.sums});
}

void launch(Backend& backend, const Sum& operation) {
  const int64_t count = operation.values.count();
  if (count == 0) return;
  Geometry geometry = flat_geometry(backend, ceil_div(count, kChunkSize), 24);
  geometry.shared_bytes = kWarpSize * sizeof(double);
  const auto blocks = static_cast<int>(geometry.grid.x);
  const SumArguments arguments{.values = operation.values.data<float>(),
                               .count = count,
                               .squares = operation.squares,
                               .partials = backend.workspace<double>(blocks),
                               .blocks = blocks,
                               .total = operation.total.data<double>()};
  run(backend, partial_sum_kernel, geometry, arguments);
  geometry.grid = dim3(1);
  run(backend, total_sum_kernel, geometry, arguments);
}

}  // namespace kronika::kernels::cuda
