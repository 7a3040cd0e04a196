#pragma once

#include <span>
#include <vector>

#include "data/tokenizer/aligned_text.h"
#include "data/tokenizer/definition.h"

namespace kronika::data {

/// Cuts normalised text into words as Hugging Face's pre-tokenizers do, on one thread.
class PreTokenizer {
 public:
  explicit PreTokenizer(std::vector<SplitStep> steps) : steps_(std::move(steps)) {}

  /// Replaces the words by those of `source`. As many bytes may be read from the start of each as from WordSplitter's.
  void split(AlignedView source);

  size_t size() const { return words_.size(); }
  std::string_view operator[](size_t index) const {
    return {text_.text.data() + words_[index].begin, words_[index].end - words_[index].begin};
  }
  AlignedView aligned(size_t index) const { return text_.view().part(words_[index].begin, words_[index].end); }

 private:
  struct Range {
    uint32_t begin;
    uint32_t end;
  };
  void split_by_class(SplitStep::Kind kind);
  void mark_spaces(const SplitStep& step);

  std::vector<SplitStep> steps_;
  AlignedText text_;
  AlignedText earlier_text_;
  std::vector<Range> words_;
  std::vector<Range> earlier_words_;
};

}  // namespace kronika::data
