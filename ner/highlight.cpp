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
  std::vector<std::string> colours{"\033[0m"};
  const auto recolour = [&] { shown += coloured ? colours.back() : ""; };
  data::walk_nested(
      document, {0, document.text.size()}, [&](data::Range bytes) { append_visible(document.slice(bytes), shown); },
      [&](const data::Entity& entity) {
        const std::string& label = entity.label;
        colours.push_back(fmt::format("\033[1;{}m", 31 + std::accumulate(label.begin(), label.end(), 0U) % 6));
        recolour();
        shown += '[';
      },
      [&](const data::Entity& entity) {
        append_visible(fmt::format("]({})", entity.label), shown);
        colours.pop_back();
        recolour();
      });
  if (!shown.ends_with('\n')) shown += '\n';
  return shown;
}

}  // namespace kronika::ner
