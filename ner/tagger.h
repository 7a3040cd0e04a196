#pragma once

#include <future>

#include "ner/predictor.h"
#include "nn/frozen_weights.h"

namespace kronika::ner {

/// A fine-tuned model from a folder, ready to find entities.
class Tagger {
 public:
  Tagger(const Path& folder, const nn::HardwareRequest& hardware);

  const Scheme& scheme() const { return scheme_; }
  /// Replaces the documents' entities by the model's, and fills in words and sentences where they are missing. The
  /// entities that they had play no part. Returns false if the monitor ended it.
  bool tag(std::span<data::Document> documents, const Predictor::Monitor& monitor = {});

 private:
  /// The tokenizer loads while the weights do.
  Tagger(const Path& folder, const nn::HardwareRequest& hardware, std::future<data::Tokenizer> tokenizer);

  nn::Config config_;
  Scheme scheme_;
  nn::Hardware hardware_;
  kernels::Context context_;
  nn::WordClassifier model_;
  nn::FrozenWeights weights_;
  data::Tokenizer tokenizer_;
  data::WordEncoder encoder_;
  Predictor predictor_;
};

}  // namespace kronika::ner
