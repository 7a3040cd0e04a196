#include <fmt/format.h>
#include <unicode/normalizer2.h>

#include <algorithm>

#include "data/annotation/rendering.h"
#include "data/tokenizer/unicode.h"

namespace kronika::data {
namespace {

/// A step of the golden angle keeps the colours of the first labels far apart.
std::string hue_of(const Rendering& rendering, const std::string& label) {
  const auto index = std::ranges::find(rendering.labels, label) - rendering.labels.begin();
  return fmt::format("--hue:{}", (45 + index * 137) % 360);
}

/// Without case and accents, so that Čech stands beside Cech and not after Zeman.
std::u32string index_key(std::string_view name) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::UnicodeString folded =
      icu::Normalizer2::getNFDInstance(status)->normalize(icu::UnicodeString::fromUTF8(name).foldCase(), status);
  std::u32string key;
  for (int32_t at = 0; at < folded.length(); ++at) {
    if (!is_mark(folded[at])) key += folded[at];
  }
  return key;
}

}  // namespace

std::string_view html_style() {
  return
#include "tagged.css.inc"
      ;
}

std::string html_head(std::string_view title, std::string_view style) {
  return fmt::format(
      "<!doctype html>\n<html>\n<head>\n<meta charset=\"utf-8\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>{}</title>\n"
      "<style>\n{}</style>\n</head>\n<body>\n",
      title, style);
}

std::string html_opening() { return html_head("Named entities", html_style()) + "<div class=\"tagged\">\n<main>\n"; }

void render_html(const Document& document, Rendering& rendering, std::string& output) {
  constexpr size_t kMaxLinks = 50;
  nesting_depths(document, Format::html, kMaxNesting);
  const size_t page = rendering.documents + 1;
  output += fmt::format("<article>\n<h2><span>{}</span> {}</h2>\n<p dir=\"auto\">", page, escaped(document.id));
  walk_nested(
      document, {0, document.text.size()}, [&](Range bytes) { output += escaped(document.slice(bytes)); },
      [&](const Entity& entity) {
        const std::string label = escaped(entity.label);
        output += fmt::format(R"(<mark id="e{}" data-label="{}" title="{}{}" style="{}">)", ++rendering.entities, label,
                              label, entity.score ? fmt::format(", {:.0f}%", *entity.score * 100) : "",
                              hue_of(rendering, entity.label));
        Mentions& mentions = rendering.index[entity.label][unbroken_line(document.slice(entity.bytes))];
        ++mentions.count;
        if (mentions.links.size() < kMaxLinks && (mentions.links.empty() || mentions.links.back().first != page)) {
          mentions.links.emplace_back(page, rendering.entities);
        }
      },
      [&](const Entity& /*entity*/) { output += "</mark>"; });
  output += "</p>\n</article>\n";
}

std::string html_closing(const Rendering& rendering) {
  std::string output = "</main>\n<nav>\n<h2>Index of entities</h2>\n";
  if (rendering.index.empty()) output += "<p>None found.</p>\n";
  for (const auto& [label, names] : rendering.index) {
    std::vector<std::pair<std::u32string, std::string>> rows;
    size_t count = 0;
    for (const auto& [name, mentions] : names) {
      std::string row = fmt::format("<li><bdi>{}</bdi>", escaped(name));
      if (mentions.count > 1) row += fmt::format(" <small>{}×</small>", mentions.count);
      for (const auto& [page, entity] : mentions.links) row += fmt::format(" <a href=\"#e{}\">{}</a>", entity, page);
      rows.emplace_back(index_key(name), row + "</li>\n");
      count += mentions.count;
    }
    std::ranges::sort(rows);
    output += fmt::format("<details open style=\"{}\">\n<summary>{} <small>{}</small></summary>\n<ul>\n",
                          hue_of(rendering, label), escaped(label), count);
    for (const auto& [key, row] : rows) output += row;
    output += "</ul>\n</details>\n";
  }
  return output + "</nav>\n</div>\n</body>\n</html>\n";
}

}  // namespace kronika::data
