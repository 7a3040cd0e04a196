#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kronika::data {

/// No character lies in more entities than this.
constexpr size_t kMaxNesting = 32;
constexpr size_t kMaxLabelBytes = 128;

/// [begin, end), of bytes or of words.
struct Range {
  size_t begin = 0;
  size_t end = 0;

  size_t size() const { return end - begin; }
  auto operator<=>(const Range&) const = default;
};

struct Entity {
  Range bytes;
  std::string label;
  std::optional<double> score;
  /// Read from tags that break their scheme, as a lone `I-X` does in IOB2. Strict scoring leaves it out.
  bool ill_formed = false;

  bool operator==(const Entity& other) const { return bytes == other.bytes && label == other.label; }
};

struct Layout;

/// A text with spans over it. Offsets count bytes here, and code points in files.
struct Document {
  std::string id;
  /// As in the file; from a format of tokens, those joined by spaces with a line for each sentence.
  std::string text;
  /// In the order of `sort_entities`. They may nest, cross or share a span, and have no white space at their edges.
  std::vector<Entity> entities;
  /// Bytes of the text, in order, covering all of it but white space; empty until known (see `segment`).
  std::vector<Range> words;
  /// Indices of words, in order, covering all of them; empty until known.
  std::vector<Range> sentences;
  /// Whether `segment` found the words and sentences, so that a file need not keep them.
  bool words_follow_from_text = false;
  /// True for running text. False for a bag of sentences that may be shuffled, such as a CoNLL file that marks no
  /// documents: there a sentence's neighbours are not its context.
  bool consecutive = true;

  /// Of an OCR page.
  std::shared_ptr<const Layout> layout;

  /// For messages: the file, and either each word's line in it or the line on which the text starts (0 if unknown).
  std::string file;
  std::vector<uint32_t> word_lines;
  int64_t first_line = 0;

  std::string_view slice(Range bytes) const { return std::string_view(text).substr(bytes.begin, bytes.size()); }
  std::string_view word(size_t index) const { return slice(words[index]); }
  /// The bytes from the first of these words to the last. The range must not be empty.
  Range bytes_of(Range word_range) const { return {words[word_range.begin].begin, words[word_range.end - 1].end}; }
  /// The words that overlap these bytes.
  Range words_of(Range bytes) const;
  /// The entities that begin within these bytes.
  std::span<const Entity> entities_in(Range bytes) const;
  /// "FILE:LINE" of a byte of the text, or "FILE, document ID" where lines mean nothing.
  std::string place(size_t byte) const;
};

/// By beginning, the longer first; entities of one span keep their order. So an entity precedes those inside it.
void sort_entities(std::vector<Entity>& entities);
/// Goes through these bytes from left to right. Their entities may nest but not cross.
void walk_nested(const Document& document, Range bytes, const std::function<void(Range)>& text,
                 const std::function<void(const Entity&)>& open, const std::function<void(const Entity&)>& close);
/// Whether no two entities overlap.
bool is_flat(const Document& document);
/// These bytes of `text` without the white space at their edges.
Range trimmed(std::string_view text, Range bytes);
/// The runs of characters between white space within these bytes of `text`.
std::vector<Range> split_at_white_space(std::string_view text, Range bytes);
std::string without_white_space(std::string_view text);
/// For messages: on one line, in quotes, and shortened if it is long.
std::string quoted_text(std::string_view text);
/// The labels in use, sorted.
std::vector<std::string> labels_of(std::span<const Document> documents);
/// These sentences with their entities, as a document of its own. No entity may cross the edges.
Document excerpt(const Document& document, Range sentence_range);
/// Of several ranges, in rising order; a line break stands for each gap between them.
Document excerpt(const Document& document, std::span<const Range> sentence_ranges);

}  // namespace kronika::data
