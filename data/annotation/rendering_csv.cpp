#include <fmt/format.h>

#include "base/lines.h"
#include "data/annotation/layout.h"
#include "data/annotation/parsing.h"
#include "data/annotation/rendering.h"

namespace kronika::data {
namespace {

/// The entity with the whole words that lie near it.
std::string_view context_of(const Document& document, Range bytes) {
  constexpr size_t kSideBytes = 60;
  const std::string_view text = document.text;
  const auto is_edge = [text](size_t at) {
    return at == 0 || at == text.size() || text[at] == ' ' || text[at] == '\n';
  };
  Range around{bytes.begin - std::min(bytes.begin, kSideBytes), std::min(bytes.end + kSideBytes, text.size())};
  while (around.begin < bytes.begin && !is_edge(around.begin)) ++around.begin;
  while (around.end > bytes.end && !is_edge(around.end)) --around.end;
  return stripped(document.slice(around));
}

}  // namespace

/// An apostrophe keeps a spreadsheet from running what looks like a formula. One that expects semicolons between the
/// cells would see a new cell after each, so they count as beginnings too.
std::string csv_cell(std::string_view text) {
  std::string cell = "\"";
  bool beginning = true;
  for (const char byte : on_one_line(text)) {
    if (beginning && std::string_view("=+-@").find(byte) != std::string_view::npos) cell += '\'';
    beginning = byte == ';' || (beginning && (byte == ' ' || byte == '"'));
    cell += byte == '"' ? "\"\"" : byte == '\0' ? " " : std::string_view(&byte, 1);
  }
  return cell + '"';
}

/// The byte order mark tells Excel that it is UTF-8.
std::string csv_header() {
  return std::string(kByteOrderMark) + "page,label,text,score,start,end,line,x,y,width,height,context\r\n";
}

void render_csv(const Document& document, std::string& output) {
  const CodePoints code_points(document.text);
  for (const Entity& entity : document.entities) {
    std::string place = ",,,,";
    if (document.layout) {
      const Layout::Piece first = document.layout->locate(entity.bytes).front();
      const Layout::Line& line = document.layout->lines[first.line];
      if (const auto& box = first.box)
        place = fmt::format(",{:.9g},{:.9g},{:.9g},{:.9g}", box->x, box->y, box->width, box->height);
      place.insert(0, line.id.empty() ? std::to_string(line.number) : csv_cell(line.id));
    }
    output += fmt::format("{},{},{},{},{},{},{},{}\r\n", csv_cell(document.id), csv_cell(entity.label),
                          csv_cell(unbroken_line(document.slice(entity.bytes))),
                          entity.score ? fmt::format("{:.4f}", *entity.score) : "",
                          code_points.code_point_at(entity.bytes.begin), code_points.code_point_at(entity.bytes.end),
                          place, csv_cell(unbroken_line(context_of(document, entity.bytes))));
  }
}

}  // namespace kronika::data
