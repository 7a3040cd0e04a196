#pragma once

// PAGE and ALTO, as the rest of the program sees them.

#include "data/annotation/layout.h"
#include "data/annotation/parsing.h"
#include "data/corpus/ocr/printed_text.h"

namespace kronika::data {

/// An XML file that cannot be read. A job over an archive names it and goes on.
class BrokenPageError : public Error {
 public:
  using Error::Error;
};

/// Whether a file is XML that may be an OCR page. Only reading it tells.
bool may_be_ocr(std::string_view content, const Path& name);

/// The lines that have text, in reading order.
struct PrintedPage {
  Format format = Format::page;
  std::vector<PrintedLine> lines;
  bool has_lines = true;  // false if some of them are whole regions
};

// These return nothing for XML of another kind.
std::optional<PrintedPage> read_printed_page(std::string_view content, const std::string& name);
/// With its layout and, if the source is read as annotated, the entities in it.
std::optional<Document> parse_ocr(const Source& source);

/// The file that the document was read from, with its entities in place of those that kronika put there before.
std::string render_ocr(const Document& document);

}  // namespace kronika::data
