#include <cmath>

#include "tests/kernels/cases/cases.h"

namespace kronika::testing {
namespace {

/// The uses of a linear layer, and the one remaining pair of transposes.
enum class Form { forward, input_gradient, weight_gradient, both_transposed };

struct MatmulRow {
  std::string name;
  Form form = Form::forward;
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  bool bias = false;
  bool accumulate = false;
  bool fp32_result = false;
  bool strided = false;
  Size size = Size::small;
  bool cpu_only = false;
};

kernels::Matmul build_matmul(Workbench& workbench, const MatmulRow& row) {
  // A strided matrix has NaN on either side.
  const auto matrix = [&](DType dtype, int64_t rows, int64_t columns, bool poisoned) {
    const int64_t left = row.strided ? 8 : 0;
    const int64_t stride = columns + 3 * left;
    const Workbench::Element noise = workbench.noise();
    const auto element = [&](int64_t index) {
      const int64_t column = index % stride - left;
      return column >= 0 && column < columns ? noise(index) : NAN;
    };
    const Tensor whole =
        poisoned ? workbench.poisoned(dtype, {rows, stride}) : workbench.filled(dtype, {rows, stride}, element);
    return whole.slice_columns(left, columns);
  };
  const auto factor = [&](int64_t rows, int64_t columns, bool transposed) {
    return matrix(workbench.activation_type(), transposed ? columns : rows, transposed ? rows : columns, false);
  };
  const bool transpose_a = row.form == Form::weight_gradient || row.form == Form::both_transposed;
  const bool transpose_b = row.form == Form::forward || row.form == Form::both_transposed;
  const DType result_type = row.fp32_result ? DType::fp32 : workbench.activation_type();
  return {.a = factor(row.m, row.k, transpose_a),
          .transpose_a = transpose_a,
          .b = factor(row.k, row.n, transpose_b),
          .transpose_b = transpose_b,
          .bias = row.bias ? workbench.filled(result_type, {row.n}, workbench.noise()) : Tensor(),
          .c = matrix(result_type, row.m, row.n, !row.accumulate),
          .accumulate = row.accumulate};
}

MatmulRow added_to_weights(const std::string& name, int64_t m, int64_t n, int64_t k, Size size = Size::small) {
  return {name, Form::weight_gradient, m, n, k, false, true, true, false, size};
}

}  // namespace

void add_matmul_cases(Catalogue& catalogue) {
  using enum Form;
  std::vector<MatmulRow> table{
      {.name = "no_rows", .m = 0, .n = 16, .k = 8},
      {.name = "one_row", .m = 1, .n = 8, .k = 8},
      {.name = "plain", .m = 67, .n = 136, .k = 72},
      {.name = "bias", .m = 129, .n = 72, .k = 136, .bias = true},
      {.name = "many_rows", .m = 1031, .n = 40, .k = 24, .bias = true},
      {.name = "many_columns", .m = 19, .n = 2056, .k = 32},
      {.name = "strided", .m = 33, .n = 40, .k = 56, .bias = true, .strided = true},
      {.name = "fp32_result", .m = 31, .n = 24, .k = 64, .fp32_result = true},
      {.name = "fp32_result_and_bias", .m = 31, .n = 24, .k = 64, .bias = true, .fp32_result = true},
      {.name = "empty_inner_size", .m = 5, .n = 16, .k = 0},
      {.name = "empty_inner_size_and_bias", .m = 5, .n = 16, .k = 0, .bias = true, .strided = true},
      {.name = "input_gradient", .form = input_gradient, .m = 65, .n = 48, .k = 1032},
      {.name = "added_gradient", .form = input_gradient, .m = 63, .n = 72, .k = 40, .accumulate = true},
      {.name = "added_strided", .form = input_gradient, .m = 9, .n = 24, .k = 40, .accumulate = true, .strided = true},
      {.name = "both_transposed", .form = both_transposed, .m = 24, .n = 40, .k = 56, .strided = true},
      {.name = "overwritten_by_no_rows", .form = weight_gradient, .m = 8, .n = 16, .k = 0, .fp32_result = true},
      added_to_weights("weight_gradient", 72, 136, 67),
      added_to_weights("weight_gradient_of_no_rows", 16, 8, 0),
      added_to_weights("weight_gradient_of_one_row", 16, 24, 1),
      added_to_weights("weight_gradient_of_many_rows", 24, 16, 4099),
      {.name = "several_blocks", .m = 27, .n = 264, .k = 520, .bias = true},
      {.name = "several_strips", .m = 203, .n = 264, .k = 1064, .bias = true, .cpu_only = true},
      {.name = "several_slabs", .m = 7, .n = 48, .k = 8200, .bias = true, .cpu_only = true},
      {.name = "added_over_slabs",
       .form = input_gradient,
       .m = 50,
       .n = 24,
       .k = 4104,
       .accumulate = true,
       .cpu_only = true},
      {.name = "added_over_blocks", .form = input_gradient, .m = 29, .n = 24, .k = 528, .accumulate = true},
      {.name = "result", .m = kHugeRows, .n = 1024, .k = 8, .bias = true, .size = Size::huge},
      {.name = "factor", .m = kHugeRows, .n = 8, .k = 1024, .size = Size::huge},
      added_to_weights("inner_size", 1024, 8, kHugeRows, Size::huge),
  };
  const auto add_layer = [&](const std::string& name, int64_t rows, int64_t inputs, int64_t outputs) {
    table.push_back({.name = name, .m = rows, .n = outputs, .k = inputs, .size = Size::model});
    table.push_back(
        {.name = name + "_input", .form = input_gradient, .m = rows, .n = inputs, .k = outputs, .size = Size::model});
    table.push_back(added_to_weights(name + "_weight", outputs, inputs, rows, Size::model));
  };
  add_layer("tiny_feed_forward", catalogue.tokens(), 128, 512);
  add_layer("big_feed_forward", catalogue.tokens(), 512, 2048);
  add_layer("mini_vocabulary", catalogue.masked_tokens(), 256, 52032);
  catalogue.add("Matmul", table, build_matmul);
}

}  // namespace kronika::testing
