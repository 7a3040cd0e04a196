#include "nn/word_classifier.h"

#include "base/arithmetic.h"
#include "base/error.h"
#include "kernels/crf.h"

namespace kronika::nn {
namespace {

constexpr int64_t kClassMultiple = 8;
constexpr int64_t kSpanSize = 256;
constexpr uint32_t kDropoutSite = 1 << 16;  // past the encoder's
constexpr float kSpanPrior = -6;            // nearly all spans are no entity, and need not be learnt as such

std::string last_layer(const HeadConfig& head) { return head.kind == Head::span ? "span.classifier" : "classifier"; }

}  // namespace

std::string_view name_of(Head head) { return head == Head::softmax ? "softmax" : head == Head::crf ? "crf" : "span"; }

std::optional<WordClassifier::SpanLayers> WordClassifier::declare_span_layers(Parameters& parameters,
                                                                              const Config& config,
                                                                              const HeadConfig& head) {
  parameters.begin_head();
  if (head.kind != Head::span) return std::nullopt;
  return SpanLayers{parameters.declare({{"span.first.weight", "span.last.weight"}, {kSpanSize, config.hidden_size}}),
                    parameters.declare({{"span.widths.weight"}, {head.span_widths, kSpanSize}}),
                    parameters.declare({{"span.bias"}, {kSpanSize}, Role::bias})};
}

WordClassifier::WordClassifier(const Config& config, const HeadConfig& head)
    : config_(config),
      head_(head),
      encoder_(parameters_, config_),
      span_(declare_span_layers(parameters_, config, head)),
      weight_(parameters_.declare({.names = {last_layer(head) + ".weight"},
                                   .shape = {head.classes, span_ ? kSpanSize : config.hidden_size},
                                   .row_multiple = kClassMultiple})),
      bias_(parameters_.declare({.names = {last_layer(head) + ".bias"},
                                 .shape = {head.classes},
                                 .role = Role::bias,
                                 .row_multiple = kClassMultiple,
                                 .first_bias = span_ ? kSpanPrior : 0})) {
  if (head.kind != Head::crf) return;
  require<UsageError>(head.classes <= kernels::kMaxCrfClasses,
                      "a CRF takes {} tags at most, not {}; use --head softmax", kernels::kMaxCrfClasses, head.classes);
  const int64_t padded = round_up(head.classes, kClassMultiple);
  crf_ = {&parameters_.declare({{"crf.transitions"}, {padded, padded}, Role::bias}),
          &parameters_.declare({{"crf.start"}, {padded}, Role::bias}),
          &parameters_.declare({{"crf.end"}, {padded}, Role::bias})};
}

CrfParameters WordClassifier::crf() const {
  return crf_.empty() ? CrfParameters() : CrfParameters{*crf_[0], *crf_[1], *crf_[2]};
}

Variable WordClassifier::features(Pass& pass, const Inputs& inputs) const {
  Variable x = encoder_.forward(pass, inputs);
  if (pass.mode() == Mode::head_training) x.gradient = Gradient();  // which no step of the encoder reads
  x = drop(x, {static_cast<float>(config_.hidden_dropout), kDropoutSite, inputs.selected.seeds});
  return span_ ? gelu({span_sum(linear(x, span_->edges), span_->widths), span_->bias}) : x;
}

Tensor WordClassifier::losses(Pass& pass, const Inputs& inputs) const {
  const Variable x = features(pass, inputs);
  if (head_.kind == Head::softmax) return linear_cross_entropy(x, weight_, bias_, head_.classes, inputs.targets);
  const Unbiased scores{linear(x, weight_), bias_};
  return span_ ? binary_cross_entropy(scores, head_.classes, inputs.targets)
               : crf_loss(scores, crf(), head_.classes, inputs.selected.sequences, inputs.targets);
}

Tensor WordClassifier::logits(Pass& pass, const Inputs& inputs) const {
  return linear_logits(features(pass, inputs), weight_, bias_);
}

}  // namespace kronika::nn
