#pragma once

#include "ner/evaluation.h"
#include "ner/finetune_settings.h"

namespace kronika::ner {

/// The corpora of a fine-tuning run, checked against each other. Only those for training are segmented.
struct Corpora {
  explicit Corpora(const FinetuneSettings& settings);

  /// The head, the labels and the windows that suit them. Settings that were left open are filled in.
  Scheme choose_scheme(FinetuneSettings& settings, const nn::Config& config);

  std::vector<Corpus> train;
  std::vector<Corpus> dev;
  std::vector<Corpus> test;
  std::vector<std::string> warnings;
};

/// Of all that training sees: texts, words, sentences and entities.
std::string fingerprint(std::span<const Corpus> corpora);

}  // namespace kronika::ner
