#pragma once

#include "data/corpus/ocr/ocr_file.h"

namespace kronika::data {

/// What the filters work on: an OCR page, or a document of plain text, each of whose lines is a region.
struct CorpusPage {
  std::string id;
  std::vector<PrintedLine> lines;  // an empty one parts documents
  bool has_lines = false;          // of print, as OCR found them

  /// A region a line, with broken words joined.
  std::string paragraphs() const;
  /// Moves these lines to a page of their own. No word is joined across the gaps that they leave.
  CorpusPage extract(const std::vector<bool>& chosen);
};

/// Plain text is cut at form feeds and blank lines. Less than 100 bytes, such as a heading or a stamp, stays on one
/// page with its neighbour.
std::vector<CorpusPage> read_corpus_pages(const CorpusFile& file, std::optional<Format> format, Notes& notes);

}  // namespace kronika::data
