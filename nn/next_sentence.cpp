#include "nn/next_sentence.h"

#include "kernels/cross_entropy.h"
#include "kernels/drop.h"
#include "kernels/sum.h"
#include "kernels/tanh.h"

namespace kronika::nn {
namespace {

constexpr int64_t kClasses = 2;
constexpr int64_t kPaddedClasses = 8;

Variable tanh(const Unbiased& x) {
  Pass& pass = *x.product.pass;
  const Tensor output = pass.allocate(x.product.value.shape());
  pass.run(kernels::Tanh{.input = x.product.value, .bias = x.bias.master, .output = output});

  return pass.record(output, [&pass, x](const Tensor& gradient) {
    pass.run(kernels::TanhBackward{
        .input = x.product.value, .bias = x.bias.master, .gradient = gradient, .bias_gradient = x.bias.gradient});
    x.product.gradient.add(pass, gradient);
  });
}

}  // namespace

NextSentenceHead::NextSentenceHead(Parameters& parameters, const Config& config)
    : pooler_(parameters, {"bert.pooler.dense"}, config.hidden_size, config.hidden_size),
      weight_(parameters.declare({.names = {"cls.seq_relationship.weight"},
                                  .shape = {kClasses, config.hidden_size},
                                  .row_multiple = kPaddedClasses})),
      bias_(parameters.declare({.names = {"cls.seq_relationship.bias"},
                                .shape = {kClasses},
                                .role = Role::bias,
                                .row_multiple = kPaddedClasses})) {}

Tensor NextSentenceHead::losses(const Variable& selected, const Inputs& inputs, float weight) const {
  const Pass& pass = *selected.pass;
  const int64_t sequences = inputs.sequence_targets.rows();
  const Variable first = gather(selected, inputs.selected.sequences.offsets.slice_rows(0, sequences));
  const Variable logits = linear(tanh(pooler_(first)), weight_);
  Tensor losses = pass.allocate(DType::fp32, {sequences});
  pass.run(kernels::CrossEntropy{.logits = logits.value,
                                 .bias = bias_.master,
                                 .classes = kClasses,
                                 .targets = inputs.sequence_targets,
                                 .losses = losses,
                                 .write_gradient = pass.training()});
  if (pass.training()) {
    pass.run(kernels::Drop{.input = logits.value, .factor = weight, .output = logits.value});
    pass.run(kernels::ColumnSum{.input = logits.value, .sums = bias_.gradient});
    logits.gradient.add(pass, logits.value);
  }
  return losses;
}

}  // namespace kronika::nn
