#pragma once

#include "nn/config.h"
#include "nn/layers.h"

namespace kronika::nn {

/// BERT's pooler, and the classifier that tells whether a pair's second segment follows its first.
class NextSentenceHead {
 public:
  NextSentenceHead(Parameters& parameters, const Config& config);

  /// fp32 [sequences], from the states of the selected rows, among which each sequence's first must be. In training,
  /// the gradient is that of their sum times `weight`.
  Tensor losses(const Variable& selected, const Inputs& inputs, float weight) const;

 private:
  Linear pooler_;
  const Parameter& weight_;
  const Parameter& bias_;
};

}  // namespace kronika::nn
