#include "nn/operations.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "kernels/embedding.h"
#include "kernels/feed_forward.h"
#include "kernels/gather.h"
#include "kernels/linear_loss.h"

namespace kronika::nn {
namespace {

Dropout in_effect(const Pass& pass, const Dropout& dropout) { return pass.training() ? dropout : Dropout(); }

/// y = x weight^T + bias.
kernels::Matmul projection(const Tensor& x, const Parameter& weight, const Tensor& y, const Tensor& bias = {}) {
  return {.a = x,
          .b = weight.working,
          .transpose_b = true,
          .bias = bias,
          .c = y,
          .allow_fixed_point = true,
          .packed_b = weight.packed};
}

/// The way back from y to the parameters.
kernels::WeightGradient to_weight(const Tensor& y_gradient, const Tensor& x, const Parameter& weight,
                                  const Parameter& bias = {}) {
  return {{.a = y_gradient,
           .transpose_a = true,
           .b = x,
           .c = weight.gradient,
           .accumulate = true,
           .allow_fixed_point = true},
          bias.gradient};
}

/// And to x.
kernels::Matmul to_input(const Tensor& y_gradient, const Parameter& weight, const Tensor& x_gradient,
                         bool accumulate = false) {
  return {.a = y_gradient, .b = weight.working, .c = x_gradient, .accumulate = accumulate, .allow_fixed_point = true};
}

kernels::Gelu activation(const Pass& pass, const Tensor& input, const Parameter& bias) {
  const Tensor output = pass.training() ? pass.allocate(input.shape()) : pass.reuse(input);
  return {.input = input, .bias = bias.master, .output = output};
}

kernels::LayerNorm normalization(const Pass& pass, const Tensor& input, const Parameter& bias, const Norm& norm,
                                 const Dropout& input_dropout, const Tensor& residual,
                                 const Dropout& output_dropout = {}) {
  const Tensor normalized = pass.training() ? pass.reuse(input) : Tensor();
  return {.input = input,
          .bias = bias.master,
          .input_dropout = in_effect(pass, input_dropout),
          .residual = residual,
          .weight = norm.weight.master,
          .shift = norm.shift.master,
          .epsilon = norm.epsilon,
          .output_dropout = in_effect(pass, output_dropout),
          .output = pass.allocate(input.shape()),
          .normalized = normalized,
          .inverse_deviation = pass.training() ? pass.allocate(DType::fp32, {input.rows()}) : Tensor()};
}

/// The way back through a norm. The saved values and the incoming gradient are both used up, so the two outgoing
/// gradients take their memory.
class NormBackward {
 public:
  NormBackward(const kernels::LayerNorm& forward, const Parameter& bias, const Norm& norm)
      : operation_{.normalized = forward.normalized,
                   .inverse_deviation = forward.inverse_deviation,
                   .weight = forward.weight,
                   .input_dropout = forward.input_dropout,
                   .output_dropout = forward.output_dropout,
                   .residual_gradient = forward.residual ? forward.normalized : Tensor(),
                   .bias_gradient = bias.gradient,
                   .weight_gradient = norm.weight.gradient,
                   .shift_gradient = norm.shift.gradient} {}

  /// Turns `gradient` from the output's into the input's, and returns the residual's if there is one.
  Tensor run(const Pass& pass, const Tensor& gradient) const {
    kernels::LayerNormBackward operation = operation_;
    operation.output_gradient = operation.input_gradient = gradient;
    pass.run(operation);
    return operation.residual_gradient;
  }

 private:
  kernels::LayerNormBackward operation_;
};

/// Each chunk reads and writes the weight's whole fp32 gradient, which costs as much as a few times `hidden` rows of
/// logits do. So chunks are several times that tall, unless that many logits fit a cache anyway.
int64_t logit_chunk_rows(Device device, int64_t rows, int64_t columns, int64_t hidden) {
  constexpr int64_t kCachedLogits = 2 << 20;
  const int64_t most =
      std::max(device == Device::cuda ? std::max<int64_t>(16 * hidden, 8192) : 640, kCachedLogits / columns);
  return round_up(ceil_div(rows, ceil_div(rows, most)), 16);
}

}  // namespace

Variable embed(Pass& pass, const std::array<Parameter, 3>& tables, const std::array<Ids, 3>& lookups) {
  kernels::Embedding forward{.output = pass.allocate({lookups[0].ids.rows(), tables[0].master.columns()})};
  for (size_t i = 0; i < tables.size(); ++i) forward.lookups[i] = {tables[i].master, lookups[i].ids};
  pass.run(forward);

  return pass.record(forward.output, [&pass, tables, lookups](const Tensor& gradient) {
    for (size_t i = 0; i < tables.size(); ++i) {
      pass.run(kernels::EmbeddingBackward{.output_gradient = gradient,
                                          .ids = lookups[i].ids,
                                          .order = lookups[i].order,
                                          .table_gradient = tables[i].gradient});
    }
  });
}

Variable linear(const Variable& x, const Parameter& weight, const Parameter& bias) {
  Pass& pass = *x.pass;
  const Tensor y = pass.allocate({x.value.rows(), weight.master.rows()});
  pass.run(projection(x.value, weight, y, bias.working));

  return pass.record(y, [&pass, x, weight, bias](const Tensor& gradient) {
    Tensor& sum = x.gradient.sum();
    const bool accumulate = static_cast<bool>(sum);
    if (!accumulate) sum = pass.allocate(x.value.shape());
    pass.run(to_weight(gradient, x.value, weight, bias));
    pass.run(to_input(gradient, weight, sum, accumulate));
  });
}

Variable gelu(Unbiased x) {
  Pass& pass = *x.product.pass;
  const Tensor input = std::move(x.product.value);
  const kernels::Gelu forward = activation(pass, input, x.bias);
  pass.run(forward);

  return pass.record(forward.output, [&pass, input, into = x.product.gradient, bias = x.bias](const Tensor& gradient) {
    pass.run(kernels::GeluBackward{
        .input = input, .bias = bias.master, .gradient = gradient, .bias_gradient = bias.gradient});
    into.add(pass, gradient);
  });
}

Variable layer_norm(Unbiased x, const Norm& norm, const Dropout& input_dropout, const Variable& residual,
                    const Dropout& output_dropout) {
  Pass& pass = *x.product.pass;
  const Tensor input = std::move(x.product.value);
  const kernels::LayerNorm forward =
      normalization(pass, input, x.bias, norm, input_dropout, residual.value, output_dropout);
  pass.run(forward);

  return pass.record(forward.output, [&pass, backward = NormBackward(forward, x.bias, norm), into = x.product.gradient,
                                      into_residual = residual.gradient](const Tensor& gradient) {
    const Tensor residual_gradient = backward.run(pass, gradient);
    into.add(pass, gradient);
    if (residual_gradient) into_residual.add(pass, residual_gradient);
  });
}

Variable feed_forward(const Variable& x, const Affine& up, const Affine& down, const Norm& norm,
                      const Dropout& dropout) {
  Pass& pass = *x.pass;
  const kernels::Gelu inner = activation(pass, pass.allocate({x.value.rows(), up.weight.master.rows()}), up.bias);
  const kernels::LayerNorm outer =
      normalization(pass, pass.allocate(x.value.shape()), down.bias, norm, dropout, x.value);
  pass.run(kernels::FeedForward{.up = {projection(x.value, up.weight, inner.input), inner},
                                .down = projection(inner.output, down.weight, outer.input),
                                .norm = outer});

  return pass.record(outer.output, [&pass, x, up, down, inner,
                                    backward = NormBackward(outer, down.bias, norm)](const Tensor& gradient) {
    const Tensor x_gradient = backward.run(pass, gradient);
    pass.run(to_weight(gradient, inner.output, down.weight));
    const Tensor& inner_gradient = inner.output;  // whose values are now used up
    pass.run(kernels::FeedForwardBackward{.down = {to_input(gradient, down.weight, inner_gradient),
                                                   {inner.input, inner.bias, inner_gradient, up.bias.gradient}},
                                          .up = to_input(inner_gradient, up.weight, x_gradient, true)});
    pass.run(to_weight(inner_gradient, x.value, up.weight));
    x.gradient.add(pass, x_gradient);
  });
}

Variable attention(const Variable& query, const Sequences& queries, const Variable& key_value, const Sequences& keys,
                   int heads, const Dropout& dropout) {
  Pass& pass = *query.pass;
  const bool joint = query.gradient == key_value.gradient;
  const int64_t width = key_value.value.columns() / (joint ? 3 : 2);
  const auto split = [width](const Tensor& first, const Tensor& last) {
    return std::array{first.slice_columns(0, width), last.slice_columns(last.columns() - 2 * width, width),
                      last.slice_columns(last.columns() - width, width)};
  };
  const auto [q, k, v] = split(query.value, key_value.value);
  const kernels::Attention forward{.query = q,
                                   .key = k,
                                   .value = v,
                                   .queries = queries,
                                   .keys = keys,
                                   .heads = heads,
                                   .dropout = in_effect(pass, dropout),
                                   .output = pass.allocate(q.shape()),
                                   .log_sum = pass.allocate(DType::fp32, {heads, q.rows()}),
                                   .allow_fixed_point = true};
  pass.run(forward);

  return pass.record(forward.output, [=, &pass](const Tensor& gradient) {
    const Tensor first = pass.allocate(query.value.shape());
    const Tensor last = joint ? first : pass.allocate(key_value.value.shape());
    const auto [query_gradient, key_gradient, value_gradient] = split(first, last);
    pass.run(kernels::AttentionBackward{.forward = forward,
                                        .output_gradient = gradient,
                                        .scratch = pass.allocate(DType::fp32, forward.log_sum.shape()),
                                        .query_gradient = query_gradient,
                                        .key_gradient = key_gradient,
                                        .value_gradient = value_gradient});
    query.gradient.add(pass, first);
    if (!joint) key_value.gradient.add(pass, last);
  });
}

Variable gather(const Variable& x, const Tensor& indices) {
  Pass& pass = *x.pass;
  const Tensor output = pass.allocate({indices.rows(), x.value.columns()});
  pass.run(kernels::Gather{.input = x.value, .indices = indices, .output = output});

  return pass.record(output, [&pass, indices, into = x.gradient, shape = x.value.shape()](const Tensor& gradient) {
    if (!into.sum()) into.sum() = pass.zeros(shape);
    pass.run(kernels::GatherBackward{.output_gradient = gradient, .indices = indices, .input_gradient = into.sum()});
  });
}

Tensor linear_logits(const Variable& x, const Parameter& weight, const Parameter& bias) {
  Tensor logits = x.pass->allocate(DType::fp32, {x.value.rows(), weight.master.rows()});
  x.pass->run(projection(x.value, weight, logits, bias.master));
  return logits;
}

Tensor linear_cross_entropy(const Variable& x, const Parameter& weight, const Parameter& bias, int64_t classes,
                            const Tensor& targets) {
  const Pass& pass = *x.pass;
  const int64_t rows = x.value.rows();
  const int64_t columns = weight.master.rows();
  const int64_t chunk_rows = logit_chunk_rows(x.value.device(), rows, columns, x.value.columns());
  Tensor losses = pass.allocate(DType::fp32, {rows});
  const Tensor x_gradient = pass.training() ? pass.allocate(x.value.shape()) : Tensor();
  const Tensor chunk = pass.allocate({chunk_rows, columns});

  for (int64_t first = 0; first < rows; first += chunk_rows) {
    const auto part = [&](const Tensor& all) { return all.slice_rows(first, std::min(chunk_rows, rows - first)); };
    const Tensor logits = chunk.slice_rows(0, part(targets).rows());
    const kernels::Matmul product = projection(part(x.value), weight, logits);
    const kernels::CrossEntropy loss{.logits = logits,
                                     .bias = bias.master,
                                     .classes = classes,
                                     .targets = part(targets),
                                     .losses = part(losses),
                                     .write_gradient = pass.training()};
    if (pass.training()) {
      pass.run(kernels::LinearLoss{.logits = product,
                                   .loss = loss,
                                   .weight = to_weight(logits, product.a, weight, bias),
                                   .input = to_input(logits, weight, part(x_gradient)),
                                   .scratch = pass.allocate(DType::fp32, {logits.rows()})});
    } else {
      pass.run(product);
      pass.run(loss);
    }
  }
  if (pass.training()) x.gradient.add(pass, x_gradient);
  return losses;
}

}  // namespace kronika::nn
