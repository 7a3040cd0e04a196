#pragma once

#include "ner/passage.h"

namespace kronika::ner {

/// What a head should say of a window's words.
class Targets {
 public:
  /// `all_subwords` also labels the tokens that continue a word. `labels_per_span` is the most that one span has.
  Targets(const Scheme& scheme, bool all_subwords, int labels_per_span);

  /// For one selected row.
  int64_t width() const { return int64_t{scheme_.head.span_widths} * labels_per_span_; }
  int64_t selected_count(const Passage& passage, const Window& window) const;
  /// Selects the rows of the window that was just added, which lies in one sentence.
  void select(const Passage& passage, const Window& window, Range sentence, nn::Batch& batch) const;

 private:
  void select_tags(const Passage& passage, const Window& window, Range sentence, nn::Batch& batch) const;
  void select_spans(const Passage& passage, const Window& window, nn::Batch& batch) const;

  const Scheme& scheme_;
  bool all_subwords_;
  int labels_per_span_;
  std::map<std::string, int32_t, std::less<>> class_of_;
};

/// At least 1.
int most_labels_per_span(const data::Document& document);

}  // namespace kronika::ner
