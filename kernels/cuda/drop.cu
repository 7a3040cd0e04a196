#include "kernels/cuda/row_walk.cuh"
#include "kernels/drop.h"

namespace kronika::kernels::cuda {
namespace {

struct DropArguments {
  RowWalk walk;
  const uint4* input;
  DropoutMask mask;
  float factor;
  uint4* output;
};

__global__ void drop_kernel(const DropArguments arguments) {
  struct Row {
    uint4 chunk;
    uint32_t seed;
  };
  const RowWalk& walk = arguments.walk;
  const DropoutMask& mask = arguments.mask;
  const float factor = mask.scale * arguments.factor;
  uint32_t column_keys[kChunkSize];
  unrolled<kChunkSize>([&](int i) { column_keys[i] = dropout_column_key(walk.chunk() * kChunkSize + i); });
  walk.for_each_row([&](int row) { return Row{arguments.input[walk.at(row)], mask.row_seed(row)}; },
                    [&](int row, const Row& loaded) {
                      const uint32_t row_key = mask.row_key(loaded.seed);
                      Floats x = unpack(loaded.chunk);
                      unrolled<kChunkSize>([&](int i) { x[i] *= mask.keeps(row_key, column_keys[i]) ? factor : 0; });
                      arguments.output[walk.at(row)] = pack(x);
                    });
}

}  // namespace

void launch(Backend& backend, const Drop& operation) {
  const RowWalk walk = RowWalk::in_strips(operation.input);
  run(backend, drop_kernel, walk.geometry(backend),
      {walk, chunks_of(operation.input), DropoutMask(operation.dropout), operation.factor,
       chunks_of(operation.output)});
}

}  // namespace kronika::kernels::cuda
