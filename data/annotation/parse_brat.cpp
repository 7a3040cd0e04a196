#include <fmt/format.h>

#include "data/annotation/parsing.h"

namespace kronika::data {
namespace {

/// Reads `LABEL 0 5;6 10`. Fragments that only white space separates, as at the end of a line, are one entity.
void read_text_bound(std::string_view line, const std::string& place, const CodePoints& code_points,
                     const Source& source, Document& document) {
  const std::vector<std::string_view> cells = split_at(line, '\t');
  const size_t space = cells.size() < 2 ? std::string_view::npos : cells[1].find(' ');
  require(space != std::string_view::npos, "{}: expected T1<TAB>LABEL START END<TAB>TEXT", place);
  const std::vector<std::string_view> fragments = split_at(cells[1].substr(space + 1), ';');
  const std::string_view label = cells[1].substr(0, std::min(space, kMaxLabelBytes + 1));
  std::string found;
  std::optional<size_t> previous_end;
  for (const std::string_view fragment : fragments) {
    const std::vector<std::string_view> offsets = split_at(fragment, ' ');
    const std::optional<size_t> begin = parse_index(offsets.front());
    const std::optional<size_t> end = parse_index(offsets.back());
    require(offsets.size() == 2 && begin && end, "{}: expected two offsets, found {}", place, quoted_text(fragment));
    const Range bytes = code_points.bytes_of({*begin, *end}, place);
    require(bytes.begin >= previous_end.value_or(0), "{}: the fragments are out of order", place);
    if (cells.size() > 2) found += document.slice(bytes);
    if (previous_end && trimmed(document.text, {*previous_end, bytes.begin}).size() == 0) {
      document.entities.back().bytes.end = bytes.end;
    } else {
      if (previous_end)
        source.notes.add("each fragment of a discontinuous entity is read as one", [&] { return place; });
      document.entities.push_back({.bytes = bytes, .label = std::string(label)});
    }
    previous_end = bytes.end;
  }
  if (cells.size() > 2) check_mention({cells[2].begin(), line.end()}, found, place);
}

}  // namespace

std::vector<Document> parse_brat(const Source& source, std::string_view text) {
  constexpr std::string_view kOtherAnnotations = "REAMN#*";  // relations, events, attributes, links and notes
  std::vector<Document> documents(1);
  Document& document = documents.front() = {.id = Path(source.id).replace_extension(), .text = std::string(text)};
  const CodePoints code_points(text);
  for (Lines lines(source.content); const auto line = lines.next();) {
    const std::string_view annotation = stripped(*line);
    if (annotation.empty() || kOtherAnnotations.find(annotation[0]) != std::string_view::npos) continue;
    const std::string place = fmt::format("{}:{}", source.name, lines.number());
    require(annotation[0] == 'T', "{}: {} is no brat annotation", place, quoted_text(annotation));
    read_text_bound(annotation, place, code_points, source, document);
  }
  return documents;
}

}  // namespace kronika::data
