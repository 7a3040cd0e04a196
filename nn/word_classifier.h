#pragma once

#include <optional>

#include "nn/encoder.h"
#include "nn/word_operations.h"

namespace kronika::nn {

enum class Head {
  softmax,  // a class for each selected row, as in Transformers' token classification
  crf,      // the same scores, and learnt ones for each pair of neighbours
  span,     // any number of classes for each run of selected rows
};
std::string_view name_of(Head head);

struct HeadConfig {
  Head kind = Head::softmax;
  int classes = 0;
  int span_widths = 1;  // the longest span, in rows

  bool operator==(const HeadConfig&) const = default;
};

/// An encoder with a head that labels the selected rows.
class WordClassifier {
 public:
  WordClassifier(const Config& config, const HeadConfig& head);
  WordClassifier(const WordClassifier&) = delete;
  WordClassifier& operator=(const WordClassifier&) = delete;

  const Config& config() const { return config_; }
  const HeadConfig& head() const { return head_; }
  Parameters& parameters() { return parameters_; }
  const Parameters& parameters() const { return parameters_; }

  /// fp32, whose sum `pass.backward()` differentiates. For spans, a row's targets are those of each width in turn.
  Tensor losses(Pass& pass, const Inputs& inputs) const;
  /// fp32 [selected rows x span widths, classes rounded up to 8], for inference.
  Tensor logits(Pass& pass, const Inputs& inputs) const;
  /// Undefined but for the CRF; padded as the logits are.
  CrfParameters crf() const;

 private:
  struct SpanLayers {
    const Parameter& edges;
    const Parameter& widths;
    const Parameter& bias;
  };
  static std::optional<SpanLayers> declare_span_layers(Parameters& parameters, const Config& config,
                                                       const HeadConfig& head);
  /// The input of the last product.
  Variable features(Pass& pass, const Inputs& inputs) const;

  Config config_;
  HeadConfig head_;
  Parameters parameters_;
  Encoder encoder_;
  std::optional<SpanLayers> span_;
  const Parameter& weight_;
  const Parameter& bias_;
  std::vector<const Parameter*> crf_;
};

}  // namespace kronika::nn
