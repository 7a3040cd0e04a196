#pragma once

#include "data/annotation/broken_words.h"
#include "data/tokenizer/word_encoder.h"
#include "ner/scheme.h"
#include "nn/batch.h"

namespace kronika::ner {

using data::Range;

/// One input of the model, in words of a document.
struct Window {
  Range seen;
  Range core;           // the words that get their labels from this window; every word is in one core
  size_t selected_end;  // the core, and after it the words on which its spans may end
};

/// A segmented document as the model sees it. Training and tagging both come through here, word by word, so they give
/// the model the same ids.
class Passage {
 public:
  /// The document must outlive it. Words are seen whole where a line end broke them, with their accents composed, and
  /// by their first 32 tokens.
  Passage(const data::Document& document, data::WordEncoder& encoder, const Scheme& scheme);

  /// With the words that windows count: a broken one is one.
  const data::Document& document() const { return *document_; }
  std::span<int32_t> ids() { return ids_; }
  /// The tokens of these words.
  size_t token_count(Range words) const { return starts_[words.end] - starts_[words.begin]; }
  /// Where a word's first token stands in a window's input.
  int position(const Window& window, size_t word) const {
    return 1 + static_cast<int>(token_count({window.seen.begin, word}));
  }

  /// A window for each of these sentences, or several that overlap for a long one. With `join`, short sentences that
  /// are each other's context anyway share a window, which saves reading them several times.
  std::vector<Window> windows(Range sentences, const Scheme& scheme, bool join) const;
  /// Adds the window's tokens between `begin_id` and `end_id`.
  void add(const Window& window, int32_t begin_id, int32_t end_id, Random noise, nn::Batch& batch) const;

 private:
  /// The farthest word edges that lie at most `tokens` before or after `from`, and not past `limit`.
  size_t reach_back(size_t from, size_t tokens, size_t limit) const;
  size_t reach_on(size_t from, size_t tokens, size_t limit) const;
  void cut(Range unit, Range surroundings, const Scheme& scheme, std::vector<Window>& windows) const;

  std::unique_ptr<const data::Document> joined_;
  const data::Document* document_;
  std::vector<int32_t> ids_;
  std::vector<size_t> starts_{0};  // of each word among the ids, and their end
};

}  // namespace kronika::ner
