#pragma once

#include "data/annotation/broken_words.h"

namespace kronika::data {

/// Whether a line's last word goes on in the next line.
enum class Link { by_marks, always, never };

struct PrintedLine {
  std::string text;  // without white space at its edges
  size_t region = 0;
  Link link = Link::by_marks;
  std::optional<double> confidence;
  bool after_blank = false;  // a line without text precedes it
};

/// The lines of a page as one text, with its broken words joined.
class PrintedText {
 public:
  /// Blank lines stand where the page has them, as in the text that OCR programs export, or else between regions.
  explicit PrintedText(std::span<const PrintedLine> lines, bool part_regions = false);

  const std::string& text() const { return joined_.text; }
  /// Where these bytes of a line are in the text.
  Range bytes_of(size_t line, Range bytes) const {
    return joined_.joined({lines_[line].begin + bytes.begin, lines_[line].begin + bytes.end});
  }
  /// The reverse: each line that holds some of these bytes, with its own bytes. They take in the marks between.
  std::vector<std::pair<size_t, Range>> lines_of(Range bytes) const;

 private:
  std::vector<Range> lines_;  // before the joining
  JoinedText joined_;
};

}  // namespace kronika::data
