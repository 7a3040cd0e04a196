#pragma once

#include "nn/encoder.h"

namespace kronika::nn {

/// An encoder with the masked-LM head, whose decoder is the word embeddings.
class MaskedLm {
 public:
  static constexpr std::string_view kClassSuffix = "ForMaskedLM";

  explicit MaskedLm(const Config& config);
  MaskedLm(const MaskedLm&) = delete;
  MaskedLm& operator=(const MaskedLm&) = delete;

  const Config& config() const { return config_; }
  Parameters& parameters() { return parameters_; }
  const Parameters& parameters() const { return parameters_; }

  /// fp32 [selected rows]. In training, `pass.backward()` then adds the gradient of their sum to the parameters'.
  Tensor losses(Pass& pass, const Inputs& inputs) const;
  /// fp32 [selected rows, padded vocabulary], for inference.
  Tensor logits(Pass& pass, const Inputs& inputs) const;

 private:
  Variable transformed(Pass& pass, const Inputs& inputs) const;

  Config config_;
  Parameters parameters_;
  Encoder encoder_;
  Linear transform_;
  LayerNorm norm_;
  const Parameter& bias_;
};

}  // namespace kronika::nn
