#pragma once

#include "data/annotation/tags.h"
#include "ner/passage.h"

namespace kronika::ner {

/// Finds the best valid sequence of tags.
class Viterbi {
 public:
  /// `crf` holds host tensors, or none.
  Viterbi(const Scheme& scheme, const nn::CrfParameters& crf);

  /// `scores` has a row of one for each class for each word.
  std::vector<int> best_path(std::span<const float> scores) const;

 private:
  size_t classes_;
  std::vector<float> transitions_;  // [to, from]
  std::vector<float> start_;
  std::vector<float> end_;
};

/// Turns the logits of one document's windows, taken in order, into its entities. An entity is whole words of one
/// sentence.
class Decoder {
 public:
  Decoder(const Scheme& scheme, const Viterbi& viterbi, const data::Document& document, size_t first_sentence);

  /// `logits` are on the host: the rows of the window's selected words.
  void take(const Window& window, const Tensor& logits);
  std::vector<data::Entity> finish();

 private:
  struct Candidate {
    Range words;
    int label;
    float logit;
  };
  void end_tagged_sentence(Range sentence);
  void end_span_sentence();

  const Scheme& scheme_;
  const Viterbi& viterbi_;
  const data::Document& document_;
  size_t sentence_;
  // Of the sentence in progress:
  std::vector<float> scores_;
  std::vector<Candidate> candidates_;
  std::vector<data::Entity> entities_;
};

}  // namespace kronika::ner
