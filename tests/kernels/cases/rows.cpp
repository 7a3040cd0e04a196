// The operations that take a matrix row by row.
#include <cmath>

#include "tests/kernels/cases/cases.h"

namespace kronika::testing {
namespace {

struct GeluRow {
  std::string name;
  int64_t rows = 0;
  int64_t columns = 0;
  Size size = Size::small;
  bool in_place = false;
  Spread spread{.deviation = 1.5};
};

template <class Built>
Built build_curve(Workbench& workbench, const GeluRow& row) {
  const Tensor input = workbench.activations({row.rows, row.columns}, row.spread);
  return {input, workbench.floats({row.columns}), row.in_place ? input : workbench.output(input.shape())};
}

template <class Built>
Built build_slope(Workbench& workbench, const GeluRow& row) {
  return {workbench.activations({row.rows, row.columns}, row.spread), workbench.floats({row.columns}),
          workbench.activations({row.rows, row.columns}), workbench.floats({row.columns})};
}

kernels::ColumnSum build_column_sum(Workbench& workbench, const GeluRow& row) {
  return {workbench.activations({row.rows, row.columns}, row.spread), workbench.floats({row.columns})};
}

/// Which tensors share memory. The way forward only tells `none` from the rest.
enum class Sharing { none, input_only, residual_only, both, both_crossed };

struct NormRow {
  std::string name;
  int64_t rows = 0;
  int64_t columns = 0;
  Size size = Size::small;
  bool bias = true;
  bool residual = true;
  bool inference = false;
  float input_dropout = 0;
  float output_dropout = 0;
  Sharing sharing = Sharing::none;
  float epsilon = 1e-5F;
  Spread input_spread;
  Spread bias_spread;
};

kernels::LayerNorm build_norm(Workbench& workbench, const NormRow& row) {
  const Shape shape{row.rows, row.columns};
  kernels::LayerNorm norm{.input = workbench.activations(shape, row.input_spread),
                          .bias = row.bias ? workbench.floats({row.columns}, row.bias_spread) : Tensor(),
                          .input_dropout = workbench.dropout(row.input_dropout, row.rows),
                          .residual = row.residual ? workbench.activations(shape) : Tensor(),
                          .weight = workbench.floats({row.columns}, {.deviation = 0.5, .mean = 1}),
                          .shift = workbench.floats({row.columns}),
                          .epsilon = row.epsilon,
                          .output_dropout = workbench.dropout(row.output_dropout, row.rows),
                          .output = workbench.output(shape)};
  if (row.inference) return norm;
  norm.normalized = row.sharing == Sharing::none ? workbench.output(shape) : norm.input;
  norm.inverse_deviation = workbench.poisoned(DType::fp32, {row.rows});
  return norm;
}

kernels::LayerNormBackward build_norm_backward(Workbench& workbench, const NormRow& row) {
  using enum Sharing;
  const Shape shape{row.rows, row.columns};
  const Tensor gradient = workbench.activations(shape, {.mean = 0.25});
  const Tensor normalized = workbench.activations(shape);
  Tensor input_gradient = row.sharing == both_crossed ? gradient : normalized;
  Tensor residual_gradient = row.sharing == both_crossed ? normalized : gradient;
  if (row.sharing == none || row.sharing == residual_only) input_gradient = workbench.output(shape);
  if (row.sharing == none || row.sharing == input_only) residual_gradient = workbench.output(shape);
  return {.output_gradient = gradient,
          .normalized = normalized,
          .inverse_deviation = workbench.floats({row.rows}, {.deviation = 0.25, .mean = 1}),
          .weight = workbench.floats({row.columns}, {.deviation = 0.5, .mean = 1}),
          .input_dropout = workbench.dropout(row.input_dropout, row.rows),
          .output_dropout = workbench.dropout(row.output_dropout, row.rows),
          .input_gradient = input_gradient,
          .residual_gradient = row.residual ? residual_gradient : Tensor(),
          .bias_gradient = row.bias ? workbench.floats({row.columns}) : Tensor(),
          .weight_gradient = workbench.floats({row.columns}),
          .shift_gradient = workbench.floats({row.columns})};
}

struct EntropyRow {
  std::string name;
  int64_t rows = 0;
  int64_t classes = 0;
  int64_t columns = 0;
  Size size = Size::small;
  bool write_gradient = true;
  int ignored_every = 5;
  double padding = NAN;
  Spread spread{.deviation = 2};
};

kernels::CrossEntropy build_entropy(Workbench& workbench, const EntropyRow& row) {
  const auto padded = [&](DType dtype, const Shape& shape, const Workbench::Element& noise) {
    return workbench.filled(
        dtype, shape, [&](int64_t index) { return index % row.columns < row.classes ? noise(index) : row.padding; });
  };
  // In tests, targets and losses start at their second element, which has the least alignment they may have.
  const int64_t skipped = row.size == Size::small ? 1 : 0;
  const Random random = workbench.random();
  const Tensor targets = workbench.filled(DType::int32, {skipped + row.rows}, [&](int64_t index) {
    if (index % row.ignored_every == 0) return int64_t{-1};
    if (index <= 2) return index == 1 ? row.classes - 1 : 0;
    return static_cast<int64_t>(random.at(index).below(row.classes));
  });
  return {.logits = padded(workbench.activation_type(), {row.rows, row.columns}, workbench.noise(row.spread)),
          .bias = padded(DType::fp32, {row.columns}, workbench.noise()),
          .classes = row.classes,
          .targets = targets.slice_rows(skipped, row.rows),
          .losses = workbench.poisoned(DType::fp32, targets.shape()).slice_rows(skipped, row.rows),
          .write_gradient = row.write_gradient};
}

void add_gelu_cases(Catalogue& catalogue) {
  std::vector<GeluRow> table{
      {"no_rows", 0, 16},
      {"one_row", 1, 8},
      {"awkward", 67, 136},
      {"many_rows", 2051, 24},
      {"many_columns", 5, 4104},
      {.name = "large_values", .rows = 9, .columns = 64, .spread = {.deviation = 50}},
      {"tiny", catalogue.tokens(), 512, Size::model},
      {"big", catalogue.tokens(), 2048, Size::model},
      {"rows", kHugeRows, 1024, Size::huge},
  };
  catalogue.add("GeluBackward", table, build_slope<kernels::GeluBackward>);
  catalogue.add("TanhBackward", table, build_slope<kernels::TanhBackward>);
  catalogue.add("ColumnSum", table, build_column_sum);
  table.push_back({.name = "in_place", .rows = 33, .columns = 264, .in_place = true});
  catalogue.add("Gelu", table, build_curve<kernels::Gelu>);
  catalogue.add("Tanh", table, build_curve<kernels::Tanh>);
}

void add_norm_cases(Catalogue& catalogue) {
  using enum Sharing;
  const auto in_training = [](const std::string& name, int64_t rows, int64_t columns, Size size = Size::small) {
    return NormRow{
        .name = name, .rows = rows, .columns = columns, .size = size, .input_dropout = 0.1F, .sharing = both};
  };
  std::vector<NormRow> table{
      {"no_rows", 0, 16},
      {"one_row", 1, 8},
      {"awkward", 67, 136},
      {.name = "bare", .rows = 9, .columns = 72, .bias = false, .residual = false},
      {.name = "no_bias", .rows = 9, .columns = 40, .bias = false, .input_dropout = 0.5F, .sharing = residual_only},
      {.name = "no_residual",
       .rows = 7,
       .columns = 40,
       .residual = false,
       .input_dropout = 0.1F,
       .sharing = input_only},
      {.name = "embeddings", .rows = 35, .columns = 128, .bias = false, .residual = false, .output_dropout = 0.1F},
      {.name = "output_dropout", .rows = 17, .columns = 264, .output_dropout = 0.3F, .sharing = both_crossed},
      {.name = "crossed", .rows = 17, .columns = 64, .input_dropout = 0.1F, .sharing = both_crossed},
      in_training("many_rows", 2051, 24),
      in_training("tiny", catalogue.tokens(), 128, Size::model),
      in_training("big", catalogue.tokens(), 512, Size::model),
      in_training("rows", kHugeRows, 1024, Size::huge),
  };
  for (const int64_t columns : {128, 256, 312, 512, 520, 768, 1024, 1032, 2048, 2056, 4096}) {
    table.push_back(in_training("width_" + std::to_string(columns), 11, columns));
  }
  catalogue.add("LayerNormBackward", table, build_norm_backward);
  table.insert(table.end(), {{.name = "inference", .rows = 13, .columns = 256, .inference = true},
                             {.name = "large_mean", .rows = 13, .columns = 128, .bias_spread = {.mean = 2000}},
                             {.name = "large_epsilon", .rows = 5, .columns = 24, .epsilon = 0.5F},
                             {.name = "zeros",
                              .rows = 3,
                              .columns = 64,
                              .bias = false,
                              .residual = false,
                              .epsilon = 1e-12F,
                              .input_spread = {0}}});
  catalogue.add("LayerNorm", table, build_norm);
}

void add_entropy_cases(Catalogue& catalogue) {
  const std::vector<EntropyRow> table{
      {"no_rows", 0, 10, 16},
      {"one_row", 1, 8, 8},
      {"one_class", 6, 1, 8},
      {"awkward", 37, 1003, 1024},
      {"mostly_padding", 7, 70, 2112},
      {"many_rows", 530, 21, 24},
      {"vocabulary_12k", 6, 12000, 12032},
      {"vocabulary_26k", 3, 26001, 26048},
      {"vocabulary_52k", 5, 51997, 52032},
      {"vocabulary_250k", 2, 250002, 250048},
      {.name = "loss_only", .rows = 11, .classes = 4099, .columns = 4104, .write_gradient = false},
      {.name = "no_targets", .rows = 4, .classes = 30, .columns = 32, .ignored_every = 1},
      {.name = "infinite_padding", .rows = 6, .classes = 57, .columns = 128, .padding = INFINITY},
      {.name = "large_logits", .rows = 12, .classes = 2500, .columns = 2504, .spread = {.deviation = 100}},
      {.name = "negative_logits", .rows = 6, .classes = 301, .columns = 320, .spread = {.mean = -300}},
      {.name = "12k",
       .rows = catalogue.masked_tokens(),
       .classes = 12000,
       .columns = 12032,
       .size = Size::model,
       .ignored_every = 1000},
      {.name = "52k",
       .rows = catalogue.masked_tokens(),
       .classes = 52000,
       .columns = 52032,
       .size = Size::model,
       .ignored_every = 1000},
      {"rows", kHugeRows, 1021, 1024, Size::huge},
  };
  catalogue.add("CrossEntropy", table, build_entropy);
}

}  // namespace

void add_row_cases(Catalogue& catalogue) {
  add_gelu_cases(catalogue);
  add_norm_cases(catalogue);
  add_entropy_cases(catalogue);
}

}  // namespace kronika::testing
