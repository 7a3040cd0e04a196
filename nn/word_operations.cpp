#include "nn/word_operations.h"

#include "base/error.h"
#include "kernels/binary_cross_entropy.h"
#include "kernels/crf.h"
#include "kernels/drop.h"
#include "kernels/spans.h"
#include "kernels/sum.h"

namespace kronika::nn {
namespace {

/// After a loss has replaced the product by its gradient.
void hand_back(const Unbiased& logits) {
  const Pass& pass = *logits.product.pass;
  if (!pass.training()) return;
  pass.run(kernels::ColumnSum{.input = logits.product.value, .sums = logits.bias.gradient});
  logits.product.gradient.add(pass, logits.product.value);
}

}  // namespace

Variable drop(const Variable& x, const Dropout& dropout) {
  Pass& pass = *x.pass;
  if (!pass.training() || dropout.rate == 0) return x;
  const Tensor output = pass.allocate(x.value.shape());
  pass.run(kernels::Drop{.input = x.value, .dropout = dropout, .output = output});

  return pass.record(output, [&pass, dropout, into = x.gradient](const Tensor& gradient) {
    pass.run(kernels::Drop{.input = gradient, .dropout = dropout, .output = gradient});
    into.add(pass, gradient);
  });
}

Variable span_sum(const Variable& edges, const Parameter& width_table) {
  Pass& pass = *edges.pass;
  const int64_t widths = width_table.master.rows();
  const Tensor output = pass.allocate({edges.value.rows() * widths, width_table.master.columns()});
  pass.run(kernels::SpanSum{.edges = edges.value, .width_table = width_table.master, .output = output});

  return pass.record(output, [&pass, widths, table = width_table.gradient, into = edges.gradient,
                              shape = edges.value.shape()](const Tensor& gradient) {
    pass.run(
        kernels::ColumnSum{.input = gradient.view({shape[0], table.count()}), .sums = table.view({table.count()})});
    const Tensor result = pass.allocate(shape);
    pass.run(kernels::SpanSumBackward{.output_gradient = gradient, .widths = widths, .edges_gradient = result});
    into.add(pass, result);
  });
}

Tensor crf_loss(const Unbiased& emissions, const CrfParameters& crf, int classes, const Sequences& sequences,
                const Tensor& targets) {
  const Pass& pass = *emissions.product.pass;
  require(pass.training(), "the CRF's loss always comes with its gradient");
  const Tensor& values = emissions.product.value;
  Tensor losses = pass.allocate(DType::fp32, {values.rows()});
  pass.run(kernels::Crf{.emissions = values,
                        .bias = emissions.bias.master,
                        .transitions = crf.transitions.master,
                        .start = crf.start.master,
                        .end = crf.end.master,
                        .classes = classes,
                        .sequences = sequences,
                        .targets = targets,
                        .scratch = pass.allocate(DType::fp32, {values.rows(), 2 * values.columns()}),
                        .losses = losses,
                        .transitions_gradient = crf.transitions.gradient,
                        .start_gradient = crf.start.gradient,
                        .end_gradient = crf.end.gradient});
  hand_back(emissions);
  return losses;
}

Tensor binary_cross_entropy(const Unbiased& logits, int classes, const Tensor& targets) {
  const Pass& pass = *logits.product.pass;
  const int64_t rows = logits.product.value.rows();
  Tensor losses = pass.allocate(DType::fp32, {rows});
  pass.run(kernels::BinaryCrossEntropy{.logits = logits.product.value,
                                       .bias = logits.bias.master,
                                       .classes = classes,
                                       .targets = targets.view({rows, targets.count() / rows}),
                                       .losses = losses});
  hand_back(logits);
  return losses;
}

}  // namespace kronika::nn
