#include <algorithm>
#include <numeric>

#include "tests/kernels/cases/cases.h"

namespace kronika::testing {
namespace {

struct AttentionRow {
  std::string name;
  std::vector<int32_t> keys;     // of each sequence
  std::vector<int32_t> queries;  // none for as many as keys
  int heads = 1;
  int head_size = 64;
  float dropout = 0;
  int64_t filler = 0;
  bool fused = true;  // side by side in one matrix, as one product leaves them
  int spare_length = 0;
  Spread spread;         // of queries and keys
  bool opposed = false;  // the keys have the opposite mean; not with `fused`
  bool cpu_only = false;
  Size size = Size::small;
};

const std::vector<int32_t>& query_lengths(const AttentionRow& row) {
  return row.queries.empty() ? row.keys : row.queries;
}

int64_t count_rows(const std::vector<int32_t>& lengths) { return std::reduce(lengths.begin(), lengths.end()); }

kernels::Sequences make_sequences(Workbench& workbench, const std::vector<int32_t>& lengths, int spare_length) {
  std::vector<int32_t> offsets{0};
  std::inclusive_scan(lengths.begin(), lengths.end(), std::back_inserter(offsets));
  return {workbench.integers(offsets), (lengths.empty() ? 0 : std::ranges::max(lengths)) + spare_length};
}

/// Query, key and value, or else room for their gradients.
std::array<Tensor, 3> make_triple(Workbench& workbench, const AttentionRow& row, bool poisoned) {
  const int64_t columns = row.heads * row.head_size;
  const int64_t key_rows = count_rows(row.keys) + row.filler;
  const auto side_by_side = [&](int64_t rows, int64_t parts, bool ends_in_values) {
    if (poisoned) return workbench.output({rows, parts * columns});
    const Workbench::Element scoring = workbench.noise(row.spread);
    const Workbench::Element values = workbench.noise();
    return workbench.filled(workbench.activation_type(), {rows, parts * columns}, [&](int64_t index) {
      return ends_in_values && index / columns % parts == parts - 1 ? values(index) : scoring(index);
    });
  };
  const auto part = [&](const Tensor& whole, int index) { return whole.slice_columns(index * columns, columns); };
  if (row.fused && row.queries.empty()) {
    const Tensor all = side_by_side(key_rows, 3, true);
    return {part(all, 0), part(all, 1), part(all, 2)};
  }
  const Tensor query = side_by_side(count_rows(query_lengths(row)) + row.filler, 1, false);
  if (row.opposed && !poisoned) {
    const Spread opposite{.deviation = row.spread.deviation, .mean = -row.spread.mean};
    return {query, workbench.activations({key_rows, columns}, opposite), side_by_side(key_rows, 1, true)};
  }
  if (!row.fused) return {query, side_by_side(key_rows, 1, false), side_by_side(key_rows, 1, true)};
  const Tensor both = side_by_side(key_rows, 2, true);
  return {query, part(both, 0), part(both, 1)};
}

kernels::Attention build_attention(Workbench& workbench, const AttentionRow& row) {
  const auto [query, key, value] = make_triple(workbench, row, false);
  return {.query = query,
          .key = key,
          .value = value,
          .queries = make_sequences(workbench, query_lengths(row), row.spare_length),
          .keys = make_sequences(workbench, row.keys, row.spare_length),
          .heads = row.heads,
          .dropout = workbench.dropout(row.dropout, query.rows()),
          .output = workbench.output(query.shape()),
          .log_sum = workbench.poisoned(DType::fp32, {row.heads, query.rows()})};
}

kernels::AttentionBackward build_attention_backward(Workbench& workbench, const AttentionRow& row) {
  const kernels::Attention forward = build_attention(workbench, row);
  workbench.run(forward);
  const int64_t used = count_rows(query_lengths(row)) * forward.output.columns();
  const Workbench::Element noise = workbench.noise();
  const auto [query, key, value] = make_triple(workbench, row, true);
  return {.forward = forward,
          .output_gradient = workbench.filled(workbench.activation_type(), forward.output.shape(),
                                              [&](int64_t index) { return index < used ? noise(index) : 0; }),
          .scratch = workbench.poisoned(DType::fp32, forward.log_sum.shape()),
          .query_gradient = query,
          .key_gradient = key,
          .value_gradient = value};
}

}  // namespace

void add_attention_cases(Catalogue& catalogue) {
  using Lengths = std::vector<int32_t>;
  const Lengths full(catalogue.tokens() / 512, 512);
  const Lengths masked(full.size(), 77);
  // A GPU's way back depends on whether the heads fill the card. These fill an H100, and cost little.
  const auto crowded = [](Lengths lengths) {
    lengths.resize(34, 1);
    return lengths;
  };
  const std::vector<AttentionRow> table{
      {.name = "no_sequences"},
      {.name = "only_filler", .keys = {0, 0}, .dropout = 0.1F, .filler = 70},
      {.name = "one_token", .keys = {1}},
      {.name = "one_tile", .keys = {64}, .fused = false},
      {.name = "tile_edges", .keys = {15, 16, 17, 63, 65, 127, 128, 129}},
      {.name = "empty_sequences", .keys = {0, 5, 0, 0, 33, 0}, .heads = 2, .filler = 3},
      {.name = "dropout", .keys = {70, 2, 131}, .heads = 3, .dropout = 0.1F, .filler = 133},
      {.name = "heavy_dropout", .keys = {3, 40}, .heads = 2, .dropout = 0.9F},
      {.name = "small_heads", .keys = {31, 1, 130}, .heads = 3, .head_size = 32, .filler = 1},
      {.name = "small_heads_dropout", .keys = {97, 32}, .heads = 2, .head_size = 32, .dropout = 0.2F, .fused = false},
      {.name = "fewer_queries", .keys = {200, 9, 70, 0, 66}, .queries = {31, 0, 1, 0, 65}, .heads = 2, .filler = 5},
      {.name = "fewer_queries_dropout", .keys = {150, 64}, .queries = {23, 9}, .heads = 2, .dropout = 0.1F},
      {.name = "no_queries", .keys = {20, 70}, .queries = {0, 0}},
      {.name = "generous_max_length", .keys = {40, 7}, .dropout = 0.1F, .spare_length = 472},
      {.name = "many_sequences", .keys = Lengths(90, 3), .heads = 2, .head_size = 32, .dropout = 0.1F},
      {.name = "long", .keys = {579}, .dropout = 0.1F},
      {.name = "very_long_with_few_queries", .keys = {2100}, .queries = {10}, .head_size = 32},
      {.name = "large_scores", .keys = {150, 20}, .spread = {.deviation = 6}},
      {.name = "shifted_scores", .keys = {77}, .spread = {.mean = 4}},
      {.name = "negative_scores", .keys = {45, 140}, .fused = false, .spread = {.mean = 4}, .opposed = true},
      {.name = "negative_scores_one_tile", .keys = {45}, .fused = false, .spread = {.mean = 4}, .opposed = true},
      {.name = "crowded", .keys = crowded({256, 130}), .queries = crowded({33, 5}), .heads = 2, .dropout = 0.1F},
      {.name = "crowded_long",
       .keys = crowded({530, 0, 257, 300}),
       .queries = crowded({40, 0, 65, 0}),
       .heads = 4,
       .dropout = 0.1F,
       .filler = 2},
      {.name = "crowded_long_small_heads",
       .keys = crowded({270, 128}),
       .queries = crowded({35, 3}),
       .heads = 8,
       .head_size = 32,
       .dropout = 0.1F},
      {.name = "crowded_past_the_workspace",
       .keys = crowded({260}),
       .queries = crowded({3}),
       .heads = 2,
       .filler = 3900,
       .spare_length = 3900},
      {.name = "odd_heads", .keys = {37, 70}, .heads = 4, .head_size = 26, .dropout = 0.1F, .cpu_only = true},
      {.name = "narrow_heads", .keys = {19, 4}, .heads = 8, .head_size = 1, .filler = 2, .cpu_only = true},
      {.name = "wide_heads", .keys = {66}, .queries = {9}, .head_size = 136, .cpu_only = true},
      {.name = "tiny", .keys = full, .heads = 2, .dropout = 0.1F, .size = Size::model},
      {.name = "big", .keys = full, .heads = 8, .dropout = 0.1F, .size = Size::model},
      {.name = "big_without_dropout", .keys = full, .heads = 8, .size = Size::model},
      {.name = "big_last_layer", .keys = full, .queries = masked, .heads = 8, .dropout = 0.1F, .size = Size::model},
      {.name = "rows", .keys = Lengths(kHugeRows / 32, 32), .heads = 6, .dropout = 0.1F, .size = Size::huge},
  };
  catalogue.add("Attention", table, build_attention);
  catalogue.add("AttentionBackward", table, build_attention_backward);
}

}  // namespace kronika::testing
