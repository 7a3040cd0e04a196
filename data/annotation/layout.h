#pragma once

#include "data/annotation/document.h"
#include "data/annotation/format.h"

namespace kronika::data {

/// From the top left corner of the page, in its file's unit.
struct Box {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;

  Box united(const Box& other) const;
  bool operator==(const Box&) const = default;
};

/// Where the text of an OCR page stands on it.
struct Layout {
  /// A line of print, or a region that has text but no lines.
  struct Line {
    std::string id;     // may be empty
    size_t number = 0;  // in reading order, from 1
    int page = 0;       // from 1 in a file of several pages, else 0
  };
  /// A word, or a line where its words are not known.
  struct Piece {
    Range bytes;
    size_t line = 0;
    std::optional<Box> box;
  };

  /// One piece for each line that holds some of these bytes, with the box around those of its words that do.
  std::vector<Piece> locate(Range bytes) const;

  Format format = Format::page;
  std::string source;  // the file, from which it is written again with its entities
  std::string image;
  std::string unit;
  double width = 0;
  double height = 0;
  std::vector<Line> lines;
  std::vector<Piece> pieces;  // in order, covering the text but its white space
};

}  // namespace kronika::data
