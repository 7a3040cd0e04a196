// The fused operations. A GPU can fuse every case, and does.
#include <cmath>

#include "tests/kernels/cases/cases.h"

namespace kronika::testing {
namespace {

struct BlockRow {
  std::string name;
  int64_t rows = 0;
  int64_t hidden = 0;
  int64_t inner = 0;
  Size size = Size::small;
  bool inference = false;
  float dropout = 0.1F;
};

/// A weight that keeps the size of activations when a product sums over `terms` of them.
Tensor even_weight(Workbench& workbench, const Shape& shape, int64_t terms) {
  return workbench.activations(shape, {.deviation = 1 / std::sqrt(static_cast<double>(terms))});
}

kernels::MatmulGelu build_up(Workbench& workbench, const BlockRow& row) {
  const Tensor inner = workbench.output({row.rows, row.inner});
  return {{.a = workbench.activations({row.rows, row.hidden}),
           .b = even_weight(workbench, {row.inner, row.hidden}, row.hidden),
           .transpose_b = true,
           .c = inner},
          {inner, workbench.floats({row.inner}), row.inference ? inner : workbench.output(inner.shape())}};
}

kernels::FeedForward build_block(Workbench& workbench, const BlockRow& row) {
  const kernels::MatmulGelu up = build_up(workbench, row);
  const Tensor sum = workbench.output({row.rows, row.hidden});
  return {up,
          {.a = up.gelu.output,
           .b = even_weight(workbench, {row.hidden, row.inner}, row.inner),
           .transpose_b = true,
           .c = sum},
          {.input = sum,
           .bias = workbench.floats({row.hidden}, {.mean = 1}),
           .input_dropout = workbench.dropout(row.dropout, row.rows),
           .residual = up.product.a,
           .weight = workbench.floats({row.hidden}, {.deviation = 0.5, .mean = 1}),
           .shift = workbench.floats({row.hidden}),
           .epsilon = row.inference ? 0.5F : 1e-5F,
           .output = workbench.output(sum.shape()),
           .normalized = row.inference ? Tensor() : sum,
           .inverse_deviation = row.inference ? Tensor() : workbench.poisoned(DType::fp32, {row.rows})}};
}

kernels::MatmulGeluBackward build_down_backward(Workbench& workbench, const BlockRow& row) {
  const Tensor gradient = workbench.output({row.rows, row.inner});
  return {{.a = workbench.activations({row.rows, row.hidden}),
           .b = even_weight(workbench, {row.hidden, row.inner}, row.hidden),
           .c = gradient},
          {workbench.activations(gradient.shape()), workbench.floats({row.inner}), gradient,
           workbench.floats({row.inner})}};
}

kernels::FeedForwardBackward build_block_backward(Workbench& workbench, const BlockRow& row) {
  const kernels::MatmulGeluBackward down = build_down_backward(workbench, row);
  return {down,
          {.a = down.gelu.gradient,
           .b = even_weight(workbench, {row.inner, row.hidden}, row.inner),
           .c = workbench.activations({row.rows, row.hidden}),
           .accumulate = true}};
}

struct GradientRow {
  std::string name;
  int64_t rows = 0;
  int64_t outputs = 0;
  int64_t inputs = 0;
  Size size = Size::small;
  bool bias = true;
};

kernels::WeightGradient weight_gradient_of(Workbench& workbench, const Tensor& gradient, const Tensor& input,
                                           bool bias) {
  // What is there already is as small as what a loss adds, so that it hides nothing.
  const Spread before{.deviation = 0.01};
  return {{.a = gradient,
           .transpose_a = true,
           .b = input,
           .c = workbench.floats({gradient.columns(), input.columns()}, before),
           .accumulate = true},
          bias ? workbench.floats({gradient.columns()}, before) : Tensor()};
}

kernels::WeightGradient build_weight_gradient(Workbench& workbench, const GradientRow& row) {
  const Tensor gradient = workbench.activations({row.rows, row.outputs});
  return weight_gradient_of(workbench, gradient, workbench.activations({row.rows, row.inputs}), row.bias);
}

struct LinearLossRow {
  std::string name;
  int64_t rows = 0;
  int64_t hidden = 0;
  int64_t classes = 0;
  int64_t columns = 0;
  Size size = Size::small;
  Spread bias;
  int ignored_every = 5;
};

kernels::LinearLoss build_linear_loss(Workbench& workbench, const LinearLossRow& row) {
  const Tensor input = workbench.activations({row.rows, row.hidden});
  const Tensor weight = even_weight(workbench, {row.columns, row.hidden}, row.hidden);
  const Tensor logits = workbench.output({row.rows, row.columns});
  const Workbench::Element bias = workbench.noise(row.bias);
  const Random random = workbench.random();
  const auto target = [&](int64_t index) {
    if (index % row.ignored_every == 0) return int64_t{-1};
    if (index <= 2) return index == 1 ? row.classes - 1 : 0;
    return static_cast<int64_t>(random.at(index).below(row.classes));
  };
  return {{.a = input, .b = weight, .transpose_b = true, .c = logits},
          {.logits = logits,
           .bias = workbench.filled(DType::fp32, {row.columns},
                                    [&](int64_t index) { return index < row.classes ? bias(index) : NAN; }),
           .classes = row.classes,
           .targets = workbench.filled(DType::int32, {row.rows}, target),
           .losses = workbench.poisoned(DType::fp32, {row.rows}),
           .write_gradient = true},
          weight_gradient_of(workbench, logits, input, true),
          {.a = logits, .b = weight, .c = workbench.output(input.shape())},
          workbench.poisoned(DType::fp32, {row.rows})};
}

void add_block_cases(Catalogue& catalogue) {
  const std::vector<BlockRow> whole{
      {"one_row", 1, 128, 32},
      {"awkward", 139, 128, 96},
      {.name = "width_256", .rows = 117, .hidden = 256, .inner = 160, .dropout = 0.5F},
      {"tiny", catalogue.tokens(), 128, 512, Size::model},
      {"mini", catalogue.tokens(), 256, 1024, Size::model},
  };
  const auto with = [](std::vector<BlockRow> table, const std::vector<BlockRow>& more) {
    table.insert(table.end(), more.begin(), more.end());
    return table;
  };
  const std::vector<BlockRow> halves =
      with(whole, {{"width_512", 131, 512, 96}, {"big", catalogue.tokens(), 512, 2048, Size::model}});
  const BlockRow inference{
      .name = "inference", .rows = 25, .hidden = 256, .inner = 64, .inference = true, .dropout = 0};
  catalogue.add("MatmulGelu", with(halves, {inference}), build_up);
  catalogue.add("MatmulGeluBackward", halves, build_down_backward);
  catalogue.add("FeedForward", with(whole, {inference}), build_block);
  catalogue.add("FeedForwardBackward", whole, build_block_backward);
}

}  // namespace

void add_fused_cases(Catalogue& catalogue) {
  add_block_cases(catalogue);
  catalogue.add("WeightGradient",
                std::vector<GradientRow>{
                    {"one_row", 1, 8, 8},
                    {"awkward", 139, 72, 40},
                    {"several_tiles", 64, 328, 200},
                    {"many_rows", 1031, 24, 16},
                    {.name = "no_bias", .rows = 200, .outputs = 64, .inputs = 72, .bias = false},
                    {"tiny", catalogue.tokens(), 384, 128, Size::model},
                    {"big", catalogue.tokens(), 1536, 512, Size::model},
                    {"rows", kHugeRows, 1024, 8, Size::huge},
                },
                build_weight_gradient);
  catalogue.add(
      "LinearLoss",
      std::vector<LinearLossRow>{
          {"awkward", 136, 128, 147, 192},
          {"width_256", 24, 256, 96, 96},
          {"width_512", 72, 512, 50, 64},
          {"many_classes", 8, 128, 1401, 1408},
          {.name = "no_targets", .rows = 8, .hidden = 128, .classes = 30, .columns = 32, .ignored_every = 1},
          // Its losses lie on both sides of where the terms overflow.
          {.name = "large_losses", .rows = 48, .hidden = 128, .classes = 90, .columns = 96, .bias = {30}},
          {.name = "negative_logits", .rows = 8, .hidden = 128, .classes = 60, .columns = 64, .bias = {.mean = -300}},
          {"tiny", catalogue.masked_tokens(), 128, 12000, 12032, Size::model},
          {"big", catalogue.masked_tokens(), 512, 4000, 4032, Size::model},
      },
      build_linear_loss);
}

}  // namespace kronika::testing
