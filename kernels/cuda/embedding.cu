#include "kernels/cuda/row_walk.cuh"
#include "kernels/embedding.h"

namespace kronika::kernels::cuda {
namespace {

constexpr int kLookups = 3;

struct EmbeddingArguments {
  RowWalk walk;
  const float4* tables[kLookups];
  const int32_t* ids[kLookups];
  uint4* output;
};

__global__ void embedding_kernel(const EmbeddingArguments arguments) {
  struct Ids {
    int of[kLookups];
  };
  const RowWalk& walk = arguments.walk;
  walk.for_each_row([&](int row) { return Ids{{arguments.ids[0][row], arguments.ids[1][row], arguments.ids[2][row]}}; },
                    [&](int row, const Ids& ids) {
                      Floats entries[kLookups] = {};
                      unrolled<kLookups>([&](int i) {
                        if (ids.of[i] >= 0) entries[i] = load_floats(arguments.tables[i], walk.at(ids.of[i]));
                      });
                      arguments.output[walk.at(row)] = pack(entries[0] + entries[1] + entries[2]);
                    });
}

// The way back sums a list of rows in which equal ids are neighbours. It is cut into spans of equal length, whatever
// the ids. A span adds the runs that begin in it to the table, so no two spans touch one entry. The part of a run that
// began earlier is its carry, and the carries form a shorter list of the same kind for the next launch.

struct GradientRows {
  const uint4* rows;
  const int32_t* ids;
  const int32_t* order;

  KRONIKA_DEVICE int row(int place) const { return order[place]; }
  KRONIKA_DEVICE Floats load(int64_t chunk) const { return unpack(rows[chunk]); }
};

struct Carries {
  float4* rows;
  int32_t* ids;  // -1 for a span without a carry

  KRONIKA_DEVICE int row(int place) const { return place; }
  KRONIKA_DEVICE Floats load(int64_t chunk) const { return load_floats(rows, chunk); }
};

template <class List>
struct SpanArguments {
  RowWalk walk;  // whose rows are the spans
  List list;
  int length;
  int span_length;
  float4* table_gradient;
  Carries carries;
};

/// A team owns a strip of columns of one span.
template <class List>
__global__ void __launch_bounds__(RowWalk::kThreads, 2) add_spans_kernel(const SpanArguments<List> arguments) {
  const RowWalk& walk = arguments.walk;
  const List& list = arguments.list;
  const int span = static_cast<int>(blockIdx.y) * walk.teams + walk.team();
  if (span >= walk.rows || !walk.has_columns()) return;
  const int first = span * arguments.span_length;
  const auto end = static_cast<int>(lesser(int64_t{first} + arguments.span_length, arguments.length));

  int id = list.ids[list.row(first)];
  bool carrying = first > 0 && list.ids[list.row(first - 1)] == id;
  if (walk.chunk() == 0) arguments.carries.ids[span] = carrying ? id : -1;
  Floats sum{};
  const auto close_run = [&] {
    if (id >= 0 && carrying) {
      store_floats(arguments.carries.rows, walk.at(span), sum);
    } else if (id >= 0) {
      store_floats(arguments.table_gradient, walk.at(id), load_floats(arguments.table_gradient, walk.at(id)) + sum);
    }
    carrying = false;
    sum = {};
  };

  for (int place = first; place < end; place += RowWalk::kBatch) {
    const RowWalk::Batch batch{place, end - place};
    int rows[RowWalk::kBatch] = {};
    int ids[RowWalk::kBatch] = {};
    Floats terms[RowWalk::kBatch] = {};
    batch.for_each([&](int i, int) { rows[i] = list.row(place + i); });
    batch.for_each([&](int i, int) { ids[i] = list.ids[rows[i]]; });
    batch.for_each([&](int i, int) {
      if (ids[i] >= 0) terms[i] = list.load(walk.at(rows[i]));
    });
    batch.for_each([&](int i, int) {
      if (ids[i] != id) close_run();
      id = ids[i];
      sum += terms[i];
    });
  }
  close_run();
}

/// Launches take turns at the two halves of the workspace for their carries.
template <class List>
void add_list(Backend& backend, const List& list, int64_t length, const Tensor& table_gradient, int half) {
  constexpr int64_t kMaxSpans = 2048;
  constexpr int64_t kMinSpanLength = 16;
  constexpr int64_t kHalfQuads = Backend::kWorkspaceBytes / 2 / sizeof(float4);
  constexpr int64_t kIdQuads = kMaxSpans * sizeof(int32_t) / sizeof(float4);

  const int64_t row_quads = table_gradient.columns() / 4;
  const int64_t max_spans = greater(1, lesser(kMaxSpans, (kHalfQuads - kIdQuads) / row_quads));
  const int64_t span_length = greater(kMinSpanLength, ceil_div(length, max_spans));
  const RowWalk walk = RowWalk::in_strips(ceil_div(length, span_length), table_gradient.columns());
  float4* memory = backend.workspace<float4>(2 * kHalfQuads) + half * kHalfQuads;
  const Carries carries{memory + kIdQuads, reinterpret_cast<int32_t*>(memory)};
  run(backend, add_spans_kernel<List>, {dim3(walk.strips(), ceil_div(walk.rows, walk.teams)), walk.threads()},
      {walk, list, checked_rows(length), static_cast<int>(span_length), table_gradient.data<float4>(), carries});
  if (walk.rows > 1) add_list(backend, carries, walk.rows, table_gradient, 1 - half);
}

}  // namespace

void launch(Backend& backend, const Embedding& operation) {
  EmbeddingArguments arguments{.walk = RowWalk::in_strips(operation.output), .output = chunks_of(operation.output)};
  for (int i = 0; i < kLookups; ++i) {
    arguments.tables[i] = operation.lookups[i].table.data<float4>();
    arguments.ids[i] = operation.lookups[i].ids.data<int32_t>();
  }
  run(backend, embedding_kernel, arguments.walk.geometry(backend), arguments);
}

void launch(Backend& backend, const EmbeddingBackward& operation) {
  const GradientRows list{chunks_of(operation.output_gradient), operation.ids.data<int32_t>(),
                          operation.order.data<int32_t>()};
  if (operation.output_gradient.count() == 0) return;
  add_list(backend, list, operation.output_gradient.rows(), operation.table_gradient, 0);
}

}  // namespace kronika::kernels::cuda
