#pragma once

// Words that a line end breaks: a letter and one of the marks - ¬ = „ before it, and a lower-case letter after it. The
// marks are also dashes, quotes and ditto signs, so nothing less counts.

#include <map>

#include "data/annotation/document.h"

namespace kronika::data {

/// The text without the mark at its end, if it has one.
std::string_view without_break_mark(std::string_view text);
/// Whether the text ends in a letter and a mark.
bool ends_broken(std::string_view text);
/// The mark and the white space after it, for each broken word.
std::vector<Range> find_word_breaks(std::string_view text);

/// A text with its broken words joined, and the way between the two. The line ends after the joined word instead.
class JoinedText {
 public:
  JoinedText() = default;
  /// `breaks` are the bytes to leave out, in order.
  JoinedText(std::string_view original, std::vector<Range> breaks);

  /// Where a byte of the original is now; one that was left out is at the joint.
  size_t joined(size_t byte) const;
  Range joined(Range bytes) const { return {joined(bytes.begin), joined(bytes.end)}; }
  /// The bytes of the original, without a break at either edge.
  Range original(Range bytes) const;

  std::string text;

 private:
  std::vector<Range> breaks_;
  std::vector<size_t> joints_;
};

/// A segmented document in which the parts of a broken word are one word.
struct WholeWords {
  Document document;
  std::map<size_t, std::string> spellings;  // of those words, by index
};

/// Nothing if no word is broken. Formats of tokens keep no line ends, so there `Maca-` `líka` is broken anywhere,
/// unless a conjunction follows, as in `Nord-` `und`. Parts on two sides of an entity's edge stay apart.
std::optional<WholeWords> with_whole_words(const Document& document);

}  // namespace kronika::data
