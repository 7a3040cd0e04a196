#include "kernels/cuda/kernel.cuh"
#include "kernels/elementwise.h"

namespace kronika::kernels::cuda {
namespace {

template <class Source>
struct ElementwiseArguments {
  const Source* source;
  uint4* target;
  int64_t chunks;
};

__global__ void add_kernel(const ElementwiseArguments<uint4> arguments) {
  for_each_index(arguments.chunks, [&](int64_t chunk) {
    arguments.target[chunk] = pack(unpack(arguments.target[chunk]) + unpack(arguments.source[chunk]));
  });
}

__global__ void narrow_kernel(const ElementwiseArguments<float4> arguments) {
  for_each_index(arguments.chunks,
                 [&](int64_t chunk) { arguments.target[chunk] = pack(load_floats(arguments.source, chunk)); });
}

}  // namespace

void launch(Backend& backend, const Add& operation) {
  const int64_t chunks = operation.target.count() / kChunkSize;
  run(backend, add_kernel, flat_geometry(backend, chunks),
      {chunks_of(operation.source), chunks_of(operation.target), chunks});
}

void launch(Backend& backend, const Narrow& operation) {
  const int64_t chunks = operation.target.count() / kChunkSize;
  run(backend, narrow_kernel, flat_geometry(backend, chunks),
      {operation.source.data<float4>(), chunks_of(operation.target), chunks});
}

}  // namespace kronika::kernels::cuda
