// The operations of the entity heads.
#include <algorithm>
#include <cmath>

#include "tests/kernels/cases/cases.h"

namespace kronika::testing {
namespace {

struct DropRow {
  std::string name;
  int64_t rows = 0;
  int64_t columns = 0;
  Size size = Size::small;
  float rate = 0.1F;
  float factor = 1;
  bool in_place = false;
};

kernels::Drop build_drop(Workbench& workbench, const DropRow& row) {
  const Tensor input = workbench.activations({row.rows, row.columns});
  return {input, workbench.dropout(row.rate, row.rows), row.factor,
          row.in_place ? input : workbench.output(input.shape())};
}

struct SpanRow {
  std::string name;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t widths = 0;
  Size size = Size::small;
};

kernels::SpanSum build_span_sum(Workbench& workbench, const SpanRow& row) {
  return {workbench.activations({row.rows, 2 * row.columns}), workbench.floats({row.widths, row.columns}),
          workbench.output({row.rows * row.widths, row.columns})};
}

kernels::SpanSumBackward build_span_sum_backward(Workbench& workbench, const SpanRow& row) {
  return {workbench.activations({row.rows * row.widths, row.columns}), row.widths,
          workbench.output({row.rows, 2 * row.columns})};
}

/// Rows of `classes` elements, padded with NaN. Only the first `used_rows` hold anything else.
Tensor class_scores(Workbench& workbench, DType dtype, Shape shape, int64_t classes, const Workbench::Element& element,
                    int64_t used_rows = kHugeRows) {
  const int64_t columns = shape[shape.rank() - 1];
  return workbench.filled(dtype, shape, [&](int64_t index) {
    return index % columns < classes && index / columns < used_rows ? element(index) : NAN;
  });
}

struct BinaryRow {
  std::string name;
  int64_t rows = 0;
  int64_t classes = 0;
  int64_t columns = 0;
  int64_t targets_per_row = 2;
  Size size = Size::small;
  Spread spread{.deviation = 3};
  double ignored = 0.2;  // the share of rows
};

kernels::BinaryCrossEntropy build_binary(Workbench& workbench, const BinaryRow& row) {
  const Random random = workbench.random();
  const auto target = [&](int64_t index) -> int64_t {
    const Random of_row = random.at(index / row.targets_per_row);
    const auto place = static_cast<uint64_t>(index % row.targets_per_row);
    if (of_row.at(0).uniform() < row.ignored) return place == 0 ? -1 : 0;
    const uint64_t count = of_row.at(1).below(std::min(row.targets_per_row, row.classes) + 1);
    return place < count ? static_cast<int64_t>(of_row.at(2).shuffled(place, row.classes)) + 1 : 0;
  };
  return {class_scores(workbench, workbench.activation_type(), {row.rows, row.columns}, row.classes,
                       workbench.noise(row.spread)),
          class_scores(workbench, DType::fp32, {row.columns}, row.classes, workbench.noise()), row.classes,
          workbench.filled(DType::int32, {row.rows, row.targets_per_row}, target),
          workbench.poisoned(DType::fp32, {row.rows})};
}

struct CrfRow {
  std::string name;
  std::vector<int32_t> lengths;
  int classes = 0;
  int64_t columns = 0;
  int64_t filler = 3;
  Size size = Size::small;
  Spread spread{.deviation = 2};
  double forbidden = 0;  // the share of changes of class, and of starts in other classes than 0
};

kernels::Crf build_crf(Workbench& workbench, const CrfRow& row) {
  const int64_t columns = row.columns;
  const Random rules = workbench.random();
  const auto allowed = [&](int64_t from, int64_t to) {
    return from == to || rules.at(from).at(to).uniform() >= row.forbidden;
  };
  const Random random = workbench.random();
  std::vector<int32_t> offsets{0};
  std::vector<int32_t> targets;
  for (const int32_t length : row.lengths) {
    for (int32_t place = 0, target = 0; place < length; ++place) {
      const auto next = static_cast<int32_t>(random.at(targets.size()).below(row.classes));
      if (allowed(target, next)) target = next;
      targets.push_back(target);
    }
    offsets.push_back(offsets.back() + length);
  }
  const int64_t rows = offsets.back() + row.filler;
  targets.resize(rows, -1);

  const auto vector = [&](const Workbench::Element& element) {
    return class_scores(workbench, DType::fp32, {columns}, row.classes, element);
  };
  const auto steps = [&] {
    return [&, noise = workbench.noise()](int64_t index) {
      return noise(index) - (allowed(index / columns, index % columns) ? 0 : 1e4);
    };
  };
  return {.emissions = class_scores(workbench, workbench.activation_type(), {rows, columns}, row.classes,
                                    workbench.noise(row.spread)),
          .bias = vector(workbench.noise()),
          .transitions = class_scores(workbench, DType::fp32, {columns, columns}, row.classes, steps(), row.classes),
          .start = vector(steps()),
          .end = vector(workbench.noise()),
          .classes = row.classes,
          .sequences = {workbench.integers(offsets), row.lengths.empty() ? 0 : std::ranges::max(row.lengths)},
          .targets = workbench.integers(targets),
          .scratch = workbench.poisoned(DType::fp32, {rows, 2 * columns}),
          .losses = workbench.poisoned(DType::fp32, {rows}),
          .transitions_gradient = workbench.floats({columns, columns}),
          .start_gradient = workbench.floats({columns}),
          .end_gradient = workbench.floats({columns})};
}

void add_crf_cases(Catalogue& catalogue) {
  const auto hard = [](const std::string& name, int32_t length, int classes, Spread spread, double forbidden) {
    return CrfRow{name, {length, 2, 9}, classes, 16, 0, Size::small, spread, forbidden};
  };
  const std::vector<CrfRow> table{
      {"no_rows", {}, 5, 8, 0},
      {"only_filler", {0, 0}, 5, 8, 35},
      {"one_row", {1}, 8, 8, 0},
      {"one_class", {4, 1}, 1, 8},
      {"awkward", {0, 17, 1, 0, 34, 2, 0}, 13, 16},
      {"mostly_padding", {6, 3}, 3, 64},
      {"many_sequences", std::vector<int32_t>(70, 3), 5, 8},
      {"130_classes", {7, 2}, 130, 136},
      {"most_classes", {3}, kernels::kMaxCrfClasses, kernels::kMaxCrfClasses},
      hard("long", 1100, 9, {.deviation = 5}, 0),
      hard("large_logits", 200, 11, {.deviation = 100}, 0),
      hard("negative_logits", 200, 11, {.mean = -300}, 0),
      hard("forbidden_steps", 500, 13, {.deviation = 3}, 0.6),
      hard("forbidden_steps_and_large_logits", 120, 13, {.deviation = 300}, 0.8),
      hard("no_change_of_class", 300, 5, {.deviation = 30}, 1),
      {"17_classes", std::vector<int32_t>(16, 128), 17, 24, 0, Size::model},
      {"long_with_130_classes",
       {500, 5, 40, 120, 17, 64, 9, 33, 21, 80, 12, 50, 28, 7, 45, 25},
       130,
       136,
       0,
       Size::model},
  };
  catalogue.add("Crf", table, build_crf);
}

}  // namespace

void add_head_cases(Catalogue& catalogue) {
  const std::vector<DropRow> drops{
      {"no_rows", 0, 16},
      {"awkward", 67, 136},
      {"many_rows", 2051, 24},
      {"many_columns", 5, 4104},
      {.name = "factor_only", .rows = 9, .columns = 40, .rate = 0, .factor = 0.3F},
      {.name = "in_place", .rows = 33, .columns = 264, .rate = 0.5F, .factor = -7, .in_place = true},
      {"big", catalogue.tokens(), 768, Size::model},
      {"rows", kHugeRows, 1024, Size::huge},
  };
  catalogue.add("Drop", drops, build_drop);

  const std::vector<SpanRow> spans{
      {"no_rows", 0, 16, 3},
      {"one_width", 5, 8, 1},
      {"wider_than_the_rows", 3, 24, 8},
      {"awkward", 37, 136, 5},
      {"many_rows", 700, 8, 3},
      {"many_columns", 6, 1032, 2},
      {"big", 2048, 256, 12, Size::model},
  };
  catalogue.add("SpanSum", spans, build_span_sum);
  catalogue.add("SpanSumBackward", spans, build_span_sum_backward);

  const std::vector<BinaryRow> binaries{
      {"no_rows", 0, 10, 16},
      {"one_class", 9, 1, 8, 1},
      {"awkward", 67, 45, 48, 3},
      {"no_padding", 21, 8, 8, 8},
      {"mostly_padding", 13, 11, 128},
      {"many_rows", 2051, 5, 8},
      {"many_columns", 7, 1003, 1008, 40},
      {.name = "large_logits", .rows = 30, .classes = 20, .columns = 24, .spread = {.deviation = 100}},
      {.name = "no_targets", .rows = 4, .classes = 30, .columns = 32, .ignored = 1},
      {"big", 2048 * 12, 46, 48, 4, Size::model},
  };
  catalogue.add("BinaryCrossEntropy", binaries, build_binary);
  add_crf_cases(catalogue);
}

}  // namespace kronika::testing
