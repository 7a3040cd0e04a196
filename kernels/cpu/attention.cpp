#include "kernels/attention.h"

#include <cmath>

#include "kernels/cpu/interleaving.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/attention.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kronika::kernels::cpu::HWY_NAMESPACE {
namespace {

/// The way forward holds the scores of kForwardQueries queries for all keys; the way back holds two tiles of scores.
constexpr int64_t kForwardQueries = 4 * kTileRows;
constexpr int64_t kTileQueries = 16 * kTileRows;
constexpr int64_t kTileKeys = 128;
/// With fewer keys, making pairs takes longer than it saves.
constexpr int64_t kMinPairedKeys = 48;

/// The rows of one sequence, and the columns of one head.
struct Region {
  Region(const Sequences& sequences, int64_t sequence, int head, int head_size)
      : first_row(sequences.offsets.data<int32_t>()[sequence]),
        rows(sequences.offsets.data<int32_t>()[sequence + 1] - first_row),
        first_column(int64_t{head} * head_size),
        columns(head_size) {}

  template <class Element>
  Matrix<Element> of(Matrix<Element> matrix) const {
    return matrix.slice_rows(first_row, rows).slice_columns(first_column, columns);
  }

  int64_t first_row;
  int64_t rows;
  int64_t first_column;
  int64_t columns;
};

/// What the tasks of either direction share. A task is one of `parts` of one head of one sequence.
struct Plan {
  Plan(Backend& backend, const Attention& attention, int64_t max_parts, Scratch& scratch)
      : heads(attention.keys.count() * attention.heads),
        parts(std::max<int64_t>(1, std::min(max_parts, ceil_div(backend.threads(), std::max<int64_t>(heads, 1))))),
        scale(1 / std::sqrt(static_cast<float>(attention.head_size()))),
        column_keys(make_column_keys(attention.keys.max_length, scratch)) {}

  int64_t heads;  // of all sequences
  int64_t parts;
  float scale;
  const uint32_t* column_keys;
};

template <class Element>
struct Head {
  Head(const Attention& attention, int64_t number, const Tuning& tuning)
      : index(static_cast<int>(number % attention.heads)),
        queries(attention.queries, number / attention.heads, index, attention.head_size()),
        keys(attention.keys, number / attention.heads, index, attention.head_size()),
        query(queries.of(Matrix<Element>(attention.query))),
        key(keys.of(Matrix<Element>(attention.key))),
        value(keys.of(Matrix<Element>(attention.value))),
        output(queries.of(Matrix<Element>(attention.output))),
        log_sum(Matrix<float>(attention.log_sum)[index] + queries.first_row),
        format(keys.rows < kMinPairedKeys ? Format::fp32
                                          : tuning.format(attention.query.dtype(), attention.allow_fixed_point)) {}

  int index;
  Region queries;
  Region keys;
  Matrix<Element> query;
  Matrix<Element> key;
  Matrix<Element> value;
  Matrix<Element> output;
  float* log_sum;
  Format format;
};

int64_t used_rows(const Sequences& sequences) { return sequences.offsets.data<int32_t>()[sequences.count()]; }

template <class Element>
void zero_filler(const Tensor& tensor, const Sequences& sequences) {
  const int64_t used = used_rows(sequences);
  zero_matrix(Matrix<Element>(tensor).slice_rows(used, tensor.rows() - used));
}

Left tile_as_left(Matrix<float> tile, bool transposed, Format format, Scratch& scratch) {
  return format == Format::fp32 ? Left::over(tile, transposed) : packed_left(tile, transposed, format, scratch);
}

template <class Element>
void attend(const Head<Element>& head, const Dropout& dropout, const Plan& plan, int64_t part, Scratch scratch) {
  if (part * kForwardQueries >= head.query.rows) return;
  const Right keys = packed_right(head.key, true, head.format, scratch);
  const Right values = packed_right(head.value, false, head.format, scratch);
  for (int64_t first = part * kForwardQueries; first < head.query.rows; first += plan.parts * kForwardQueries) {
    const int64_t count = std::min(kForwardQueries, head.query.rows - first);
    Scratch nested = scratch;
    const Matrix<float> scores = nested.take_matrix(count, head.key.rows);
    const Matrix<float> mixed = nested.take_matrix(count, head.value.columns);
    multiply(packed_left(head.query.slice_rows(first, count), false, head.format, nested), keys, scores);

    float maxima[kForwardQueries];
    float sums[kForwardQueries];
    for (int64_t row = 0; row < count; ++row) maxima[row] = max_of(scores[row], scores.columns);
    for (int64_t row = 0; row < count; ++row) {
      const RowMask mask(dropout, plan.column_keys, head.queries.first_row + first + row, head.index);
      sums[row] = exponentiate(scores[row], scores.columns, plan.scale, maxima[row], mask);
    }

    multiply(tile_as_left(scores, false, head.format, nested), values, mixed);
    for (int64_t row = 0; row < count; ++row) {
      head.log_sum[first + row] = maxima[row] * plan.scale + std::log(sums[row]);
      const Vector factor = splat(dropout.scale() / sums[row]);
      Element* const output = head.output[first + row];
      for_lanes(mixed.columns, [&](Lanes at) HWY_ATTR { at.store(at.load(mixed[row]) * factor, output); });
    }
  }
}

template <class Element>
void attention(Backend& backend, const Attention& operation) {
  Scratch shared = backend.shared_scratch();
  const Plan plan(backend, operation, ceil_div(operation.queries.max_length, kTileQueries), shared);
  backend.for_tasks(plan.heads * plan.parts, [&](int64_t task, Scratch scratch) HWY_ATTR {
    attend(Head<Element>(operation, task / plan.parts, backend.tuning()), operation.dropout, plan, task % plan.parts,
           scratch);
  });
  zero_filler<Element>(operation.output, operation.queries);
  const int64_t used = used_rows(operation.queries);
  zero_matrix(Matrix<float>(operation.log_sum).slice_columns(used, operation.query.rows() - used));
}

/// Turns a query's scores into its dropped weights, and the gradients of those weights into the scores' gradients.
/// `mean_gradient` is the mean of the former under the weights, which equals output . output_gradient.
HWY_INLINE void differentiate(float* scores, float* gradients, int64_t keys, float scale, float log_sum,
                              float mean_gradient, RowMask mask, float dropout_scale) {
  const auto weight_at = [=](Lanes at) HWY_ATTR {
    return exp2(hn::MulSub(at.load(scores), splat(scale * kLog2E), splat(log_sum * kLog2E)));
  };
  for_lanes_together(keys, weight_at, [=](Lanes at, Vector weight) HWY_ATTR {
    const Vector dropped = mask.apply(at, weight * splat(dropout_scale));
    at.store(dropped, scores);
    at.store(hn::MulSub(dropped, at.load(gradients), weight * splat(mean_gradient)) * splat(scale), gradients);
  });
}

/// The forms in which the way back needs a tile of queries and of their outputs' gradients.
struct QueryTile {
  Left query;
  Left incoming;
  Right query_right;
  Right incoming_right;
};

/// Writes the gradients of every `plan.parts`-th tile of keys and values, and adds their share to `query_gradient`.
template <class Element>
void attend_backward(const AttentionBackward& operation, const Head<Element>& head, const Plan& plan, int64_t part,
                     Matrix<float> query_gradient, Scratch scratch) {
  const Format format = head.format;
  const Dropout& dropout = operation.forward.dropout;
  const Matrix<Element> output_gradient = head.queries.of(Matrix<Element>(operation.output_gradient));
  float* const mean_gradients = scratch.take(head.query.rows);
  for (int64_t row = 0; row < head.query.rows; ++row) {
    Vector sum = hn::Zero(kFloats);
    for_lanes(head.output.columns, [&](Lanes at) HWY_ATTR {
      sum = hn::MulAdd(at.load(head.output[row]), at.load(output_gradient[row]), sum);
    });
    mean_gradients[row] = sum_of(sum);
  }

  auto* const query_tiles = scratch.take<QueryTile>(ceil_div(head.query.rows, kTileQueries));
  for (int64_t first = 0; first < head.query.rows; first += kTileQueries) {
    const int64_t count = std::min(kTileQueries, head.query.rows - first);
    const Matrix<Element> query = head.query.slice_rows(first, count);
    const Matrix<Element> incoming = output_gradient.slice_rows(first, count);
    query_tiles[first / kTileQueries] = {
        packed_left(query, false, format, scratch), packed_left(incoming, false, format, scratch),
        packed_right(query, false, format, scratch), packed_right(incoming, false, format, scratch)};
  }

  for (int64_t first_key = part * kTileKeys; first_key < head.key.rows; first_key += plan.parts * kTileKeys) {
    const int64_t keys = std::min(kTileKeys, head.key.rows - first_key);
    Scratch key_scratch = scratch;
    const Right key = packed_right(head.key.slice_rows(first_key, keys), false, format, key_scratch);
    const Right key_transposed = packed_right(head.key.slice_rows(first_key, keys), true, format, key_scratch);
    const Right value_transposed = packed_right(head.value.slice_rows(first_key, keys), true, format, key_scratch);
    const Matrix<float> key_gradient = key_scratch.take_matrix(keys, head.key.columns);
    const Matrix<float> value_gradient = key_scratch.take_matrix(keys, head.key.columns);
    zero_matrix(key_gradient);
    zero_matrix(value_gradient);

    for (int64_t first = 0; first < head.query.rows; first += kTileQueries) {
      const int64_t count = std::min(kTileQueries, head.query.rows - first);
      Scratch tile = key_scratch;
      const auto& [query, incoming, query_right, incoming_right] = query_tiles[first / kTileQueries];
      const Matrix<float> weights = tile.take_matrix(count, keys);
      const Matrix<float> gradients = tile.take_matrix(count, keys);
      multiply(query, key_transposed, weights);
      multiply(incoming, value_transposed, gradients);
      for (int64_t row = 0; row < count; ++row) {
        const RowMask mask(dropout, plan.column_keys + first_key, head.queries.first_row + first + row, head.index);
        differentiate(weights[row], gradients[row], keys, plan.scale, head.log_sum[first + row],
                      mean_gradients[first + row], mask, dropout.scale());
      }
      const auto add = [&](Matrix<float> left, bool transposed, const Right& right, Matrix<float> sums) HWY_ATTR {
        Scratch nested = tile;
        multiply_add(tile_as_left(left, transposed, format, nested), right, sums);
      };
      add(weights, true, incoming_right, value_gradient);
      add(gradients, true, query_right, key_gradient);
      add(gradients, false, key, query_gradient.slice_rows(first, count));
    }
    copy_matrix(key_gradient, head.keys.of(Matrix<Element>(operation.key_gradient)).slice_rows(first_key, keys));
    copy_matrix(value_gradient, head.keys.of(Matrix<Element>(operation.value_gradient)).slice_rows(first_key, keys));
  }
}

template <class Element>
void attention_backward(Backend& backend, const AttentionBackward& operation) {
  const Attention& forward = operation.forward;
  Scratch shared = backend.shared_scratch();
  const Plan plan(backend, forward, ceil_div(forward.keys.max_length, kTileKeys), shared);
  const Matrix<Element> query_gradient(operation.query_gradient);
  // Where threads share a head, each has a query gradient of its own, and these are added in order afterwards.
  const int64_t rows = plan.parts > 1 ? used_rows(forward.queries) : 0;
  const Matrix<float> shares = shared.take_matrix(plan.parts * rows, query_gradient.columns);

  backend.for_tasks(plan.heads * plan.parts, [&](int64_t task, Scratch scratch) HWY_ATTR {
    const Head<Element> head(forward, task / plan.parts, backend.tuning());
    const int64_t part = task % plan.parts;
    const Matrix<float> share = plan.parts > 1 ? head.queries.of(shares.slice_rows(part * rows, rows))
                                               : scratch.take_matrix(head.query.rows, head.query.columns);
    zero_matrix(share);
    attend_backward(operation, head, plan, part, share, scratch);
    if (plan.parts == 1) copy_matrix(share, head.queries.of(query_gradient));
  });
  backend.for_rows(rows, shares.columns, [&](int64_t first, int64_t last) HWY_ATTR {
    for (int64_t row = first; row < last; ++row) {
      for (int64_t part = 1; part < plan.parts; ++part) add_row(shares[part * rows + row], shares[row], shares.columns);
      copy_row(shares[row], query_gradient[row], shares.columns);
    }
  });
  zero_filler<Element>(operation.query_gradient, forward.queries);
  zero_filler<Element>(operation.key_gradient, forward.keys);
  zero_filler<Element>(operation.value_gradient, forward.keys);
}

}  // namespace
}  // namespace kronika::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kronika::kernels::cpu {
KRONIKA_CPU_LAUNCH_TYPED(Attention, attention, query)
KRONIKA_CPU_LAUNCH_TYPED(AttentionBackward, attention_backward, output_gradient)
}  // namespace kronika::kernels::cpu
#endif
