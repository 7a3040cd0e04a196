#include "kernels/cuda/row_walk.cuh"
#include "kernels/gather.h"

namespace kronika::kernels::cuda {
namespace {

struct GatherArguments {
  RowWalk walk;  // over the gathered rows
  const int32_t* indices;
  uint4* all;
  uint4* gathered;
};

__global__ void gather_kernel(const GatherArguments arguments) {
  const RowWalk& walk = arguments.walk;
  walk.for_each_row(
      [&](int row) {
        const int index = arguments.indices[row];
        return index < 0 ? uint4{} : uint4{arguments.all[walk.at(index)]};
      },
      [&](int row, uint4 chunk) { arguments.gathered[walk.at(row)] = chunk; });
}

/// No index occurs twice, so each sum has one thread.
__global__ void gather_backward_kernel(const GatherArguments arguments) {
  struct Terms {
    int index;
    TwoChunks chunks;
  };
  const RowWalk& walk = arguments.walk;
  walk.for_each_row(
      [&](int row) {
        Terms terms{arguments.indices[row], {}};
        if (terms.index >= 0) terms.chunks = {arguments.all[walk.at(terms.index)], arguments.gathered[walk.at(row)]};
        return terms;
      },
      [&](int, const Terms& terms) {
        if (terms.index < 0) return;
        arguments.all[walk.at(terms.index)] = pack(unpack(terms.chunks.first) + unpack(terms.chunks.second));
      });
}

}  // namespace

void launch(Backend& backend, const Gather& operation) {
  const RowWalk walk = RowWalk::in_strips(operation.output);
  run(backend, gather_kernel, walk.geometry(backend),
      {walk, operation.indices.data<int32_t>(), chunks_of(operation.input), chunks_of(operation.output)});
}

void launch(Backend& backend, const GatherBackward& operation) {
  const RowWalk walk = RowWalk::in_strips(operation.output_gradient);
  run(backend, gather_backward_kernel, walk.geometry(backend),
      {walk, operation.indices.data<int32_t>(), chunks_of(operation.input_gradient),
       chunks_of(operation.output_gradient)});
}

}  // namespace kronika::kernels::cuda
