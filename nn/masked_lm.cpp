#include "nn/masked_lm.h"

#include "kernels/matmul.h"

namespace kronika::nn {

MaskedLm::MaskedLm(const Config& config)
    : config_(config),
      encoder_(parameters_, config_),
      transform_(parameters_, {config.family.is_bert ? "cls.predictions.transform.dense" : "lm_head.dense"},
                 config.hidden_size, config.hidden_size),
      norm_(parameters_, config.family.is_bert ? "cls.predictions.transform.LayerNorm" : "lm_head.layer_norm",
            config.hidden_size, config.layer_norm_epsilon),
      bias_(parameters_.declare({.names = {config.family.is_bert ? "cls.predictions.bias" : "lm_head.bias"},
                                 .shape = {config.vocab_size},
                                 .role = Role::bias,
                                 .row_multiple = kVocabularyMultiple})) {}

Variable MaskedLm::transformed(Pass& pass, const Inputs& inputs) const {
  return norm_(gelu(transform_(encoder_.forward(pass, inputs))));
}

Tensor MaskedLm::losses(Pass& pass, const Inputs& inputs) const {
  return linear_cross_entropy(transformed(pass, inputs), encoder_.word_embeddings(), bias_, config_.vocab_size,
                              inputs.targets);
}

Tensor MaskedLm::logits(Pass& pass, const Inputs& inputs) const {
  const Tensor x = transformed(pass, inputs).value;
  Tensor result = pass.allocate(DType::fp32, {x.rows(), bias_.master.rows()});
  pass.run(kernels::Matmul{
      .a = x, .b = encoder_.word_embeddings().working, .transpose_b = true, .bias = bias_.master, .c = result});
  return result;
}

}  // namespace kronika::nn
