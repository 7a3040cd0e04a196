#include "ner/highlight.h"

#include <fmt/format.h>

#include <numeric>

namespace kronika::ner {
namespace {

void append_visible(std::string_view text, std::string& shown) {
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const bool upper_control = byte == 0xc2 && i + 1 < text.size() && static_cast<unsigned char>(text[i + 1]) < 0xa0;
    if (byte == '\r') {
      if (!text.substr(i).starts_with("\r\n")) shown += '\n';
    } else if (upper_control || byte == 0x7f || (byte < ' ' && byte != '\n' && byte != '\t')) {
      shown += "\uFFFD";
      i += upper_control ? 1 : 0;
    } else {
      shown += text[i];
    }
  }
}

}  // namespace

std::string highlight(const data::Document& document, bool coloured) {
  std::string shown;
  std::vector<const data::Entity*> open;
  const auto recolour = [&] {
    if (!coloured) return;
    if (open.empty()) {
      shown += "\033[0m";
    } else {
      const std::string& label = open.back()->label;
      shown += fmt::format("\033[1;{}m", 31 + std::accumulate(label.begin(), label.end(), 0U) % 6);
    }
  };
  size_t written = 0;
  const auto write_up_to = [&](size_t end) {
    for (; !open.empty() && open.back()->bytes.end <= end; open.pop_back(), recolour()) {
      append_visible(document.slice({written, open.back()->bytes.end}), shown);
      written = open.back()->bytes.end;
      append_visible(fmt::format("]({})", open.back()->label), shown);
    }
    append_visible(document.slice({written, end}), shown);
    written = end;
  };

  for (const data::Entity& entity : document.entities) {
    write_up_to(entity.bytes.begin);
    open.push_back(&entity);
    recolour();
    shown += '[';
  }
  write_up_to(document.text.size());
  if (!shown.ends_with('\n')) shown += '\n';
  return shown;
}

}  // namespace kronika::ner
