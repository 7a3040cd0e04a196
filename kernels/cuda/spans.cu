#include "kernels/cuda/row_walk.cuh"
#include "kernels/spans.h"

namespace kronika::kernels::cuda {
namespace {

struct SpanSumArguments {
  RowWalk walk;  // over the spans
  int rows;
  int widths;
  const uint4* edges;
  const float4* width_table;
  uint4* output;
};

__global__ void span_sum_kernel(const SpanSumArguments arguments) {
  const RowWalk& walk = arguments.walk;
  walk.for_each_row(
      [&](int span) {
        const int first = span / arguments.widths;
        const int last = first + span % arguments.widths;
        TwoChunks ends{arguments.edges[walk.at(2 * first)], {}};
        if (last < arguments.rows) ends.second = arguments.edges[walk.at(2 * last + 1)];
        return ends;
      },
      [&](int span, const TwoChunks& ends) {
        const Floats of_width = load_floats(arguments.width_table, walk.at(span % arguments.widths));
        arguments.output[walk.at(span)] = pack(of_width + unpack(ends.first) + unpack(ends.second));
      });
}

struct SpanSumBackwardArguments {
  int64_t rows;
  int64_t widths;
  int64_t chunks;  // of a span
  const uint4* output_gradient;
  uint4* edges_gradient;
};

/// A thread owns one chunk of the edges' gradient, and adds up the spans that start, or end, in its row.
__global__ void span_sum_backward_kernel(const SpanSumBackwardArguments arguments) {
  const int64_t chunks = arguments.chunks;
  const int64_t widths = arguments.widths;
  for_each_index(arguments.rows * 2 * chunks, [&](int64_t index) {
    const int64_t half_row = index / chunks;
    const int64_t row = half_row / 2;
    const bool ending = half_row % 2 == 1;
    const auto count = static_cast<int>(ending ? lesser(widths, row + 1) : widths);
    const int64_t step = (ending ? 1 - widths : 1) * chunks;
    const uint4* narrowest = arguments.output_gradient + row * widths * chunks + index % chunks;
    Floats sum{};
#pragma unroll 4
    for (int width = 0; width < count; ++width) sum += unpack(narrowest[width * step]);
    arguments.edges_gradient[index] = pack(sum);
  });
}

}  // namespace

void launch(Backend& backend, const SpanSum& operation) {
  const RowWalk walk = RowWalk::in_strips(operation.output);
  run(backend, span_sum_kernel, walk.geometry(backend),
      {walk, checked_rows(operation.edges.rows()), checked_rows(operation.width_table.rows()),
       chunks_of(operation.edges), operation.width_table.data<float4>(), chunks_of(operation.output)});
}

void launch(Backend& backend, const SpanSumBackward& operation) {
  const Tensor& edges = operation.edges_gradient;
  run(backend, span_sum_backward_kernel, flat_geometry(backend, edges.count() / kChunkSize),
      {edges.rows(), operation.widths, operation.output_gradient.columns() / kChunkSize,
       chunks_of(operation.output_gradient), chunks_of(edges)});
}

}  // namespace kronika::kernels::cuda
