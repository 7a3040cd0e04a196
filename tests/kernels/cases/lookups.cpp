// The operations that move rows by index.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/kernels/cases/cases.h"

namespace kronika::testing {
namespace {

struct LookupRow {
  std::string name;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t entries = 0;
  Size size = Size::small;
  double missing = 0.1;  // the share of rows with -1
};

/// As in text, a few ids are frequent and most are rare.
std::vector<int32_t> draw_ids(Workbench& workbench, const LookupRow& row, int64_t entries) {
  const Random random = workbench.random();
  std::vector<int32_t> ids(row.rows, -1);
  for (int64_t index = 0; index < row.rows; ++index) {
    if (random.at(index).at(0).uniform() < row.missing) continue;
    const double rank = std::pow(static_cast<double>(entries + 1), random.at(index).at(1).uniform());
    ids[index] = static_cast<int32_t>(entries - static_cast<int64_t>(rank));
  }
  return ids;
}

kernels::Embedding build_embedding(Workbench& workbench, const LookupRow& row) {
  const auto lookup = [&](int64_t entries) {
    return kernels::Lookup{workbench.floats({entries, row.columns}),
                           workbench.integers(draw_ids(workbench, row, entries))};
  };
  return {{lookup(row.entries), lookup(20), lookup(2)}, workbench.output({row.rows, row.columns})};
}

kernels::EmbeddingBackward build_embedding_backward(Workbench& workbench, const LookupRow& row) {
  std::vector<int32_t> ids = draw_ids(workbench, row, row.entries);
  if (row.size == Size::huge) std::fill(ids.begin(), ids.end() - kWatchedRows, -1);
  std::vector<int32_t> order(row.rows);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int32_t index) { return ids[index]; });
  return {workbench.activations({row.rows, row.columns}), workbench.integers(ids), workbench.integers(order),
          workbench.floats({row.entries, row.columns})};
}

/// Distinct entries in no order; of a huge input, watched ones.
Tensor draw_indices(Workbench& workbench, const LookupRow& row) {
  const Random random = workbench.random();
  const int64_t choices = row.size == Size::huge ? kWatchedRows : row.entries;
  return workbench.filled(DType::int32, {row.rows}, [&](int64_t index) {
    if (index >= choices || random.at(index).uniform() < row.missing) return int64_t{-1};
    return row.entries - 1 - static_cast<int64_t>(random.shuffled(index, choices));
  });
}

kernels::Gather build_gather(Workbench& workbench, const LookupRow& row) {
  return {workbench.activations({row.entries, row.columns}), draw_indices(workbench, row),
          workbench.output({row.rows, row.columns})};
}

kernels::GatherBackward build_gather_backward(Workbench& workbench, const LookupRow& row) {
  return {workbench.activations({row.rows, row.columns}), draw_indices(workbench, row),
          workbench.activations({row.entries, row.columns})};
}

}  // namespace

void add_lookup_cases(Catalogue& catalogue) {
  const std::vector<LookupRow> shared{
      {"no_rows", 0, 16, 5},         {.name = "one_row", .rows = 1, .columns = 8, .entries = 3, .missing = 0},
      {"awkward", 67, 136, 90},      {"many_rows", 2051, 24, 3000},
      {"many_columns", 9, 4104, 11}, {.name = "only_filler", .rows = 70, .columns = 32, .entries = 4, .missing = 1},
  };
  const auto with = [&](std::vector<LookupRow> table) {
    table.insert(table.begin(), shared.begin(), shared.end());
    return table;
  };
  const std::vector embeddings = with({
      {.name = "one_id_has_all_rows", .rows = 1500, .columns = 40, .entries = 1, .missing = 0},
      {.name = "one_id_has_a_round_count", .rows = 256, .columns = 264, .entries = 1, .missing = 0},
      {.name = "few_ids", .rows = 700, .columns = 72, .entries = 5, .missing = 0.3},
      {"big_words", catalogue.tokens(), 512, 52000, Size::model, 0},
      {"big_token_types", catalogue.tokens(), 512, 1, Size::model, 0},
      {"rows", kHugeRows, 1024, 50, Size::huge},
  });
  catalogue.add("Embedding", embeddings, build_embedding);
  catalogue.add("EmbeddingBackward", embeddings, build_embedding_backward);
  const std::vector gathers = with({
      {.name = "every_row", .rows = 65, .columns = 64, .entries = 65, .missing = 0},
      {"empty_input", 3, 8, 0},
      {"big", catalogue.masked_tokens(), 512, catalogue.tokens(), Size::model, 0},
      {"rows", 100, 1024, kHugeRows, Size::huge},
  });
  catalogue.add("Gather", gathers, build_gather);
  catalogue.add("GatherBackward", gathers, build_gather_backward);
}

}  // namespace kronika::testing
