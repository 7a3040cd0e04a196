#include <algorithm>
#include <array>
#include <cctype>
#include <pugixml.hpp>

#include "data/annotation/parsing.h"

namespace kronika::data {
namespace {

/// A line is a sentence, and white space separates its words.
std::vector<Document> with_words(Document document) {
  std::erase_if(document.entities, [](const Entity& entity) { return is_auxiliary_mark(entity.label); });
  document.words = split_at_white_space(document.text, {0, document.text.size()});
  for (size_t word = 0; word < document.words.size(); ++word) {
    const Range gap{word == 0 ? 0 : document.words[word - 1].end, document.words[word].begin};
    if (word == 0 || document.slice(gap).find('\n') != std::string_view::npos)
      document.sentences.push_back({word, word});
    ++document.sentences.back().end;
  }
  std::vector<Document> documents;
  documents.push_back(std::move(document));
  return documents;
}

void append_unescaped(std::string_view& line, std::string& text) {
  constexpr std::array<std::pair<std::string_view, char>, 3> kEscapes{{{"&lt;", '<'}, {"&gt;", '>'}, {"&amp;", '&'}}};
  const auto* escape = std::ranges::find_if(kEscapes, [&](const auto& each) { return line.starts_with(each.first); });
  text += escape != kEscapes.end() ? escape->second : line[0];
  line.remove_prefix(escape != kEscapes.end() ? escape->first.size() : 1);
}

void parse_cnec_line(std::string_view line, Document& document, std::string_view name, uint32_t number) {
  std::vector<size_t> open;
  while (!line.empty()) {
    if (line[0] == '<') {
      const size_t end = line.find_first_of(" <>", 1);
      require(end != std::string_view::npos && end > 1 && line[end] != '>',
              "{}:{}: a type and a space must follow `<`; write the character itself as &lt;", name, number);
      require(open.size() < kMaxNesting, "{}:{}: entities nest deeper than {} levels", name, number, kMaxNesting);
      open.push_back(document.entities.size());
      document.entities.push_back({.bytes = {.begin = document.text.size()}, .label = std::string(line, 1, end - 1)});
      line.remove_prefix(line[end] == ' ' ? end + 1 : end);
    } else if (line[0] == '>') {
      require(!open.empty(), "{}:{}: this `>` closes nothing; write the character itself as &gt;", name, number);
      document.entities[open.back()].bytes.end = document.text.size();
      open.pop_back();
      line.remove_prefix(1);
    } else {
      append_unescaped(line, document.text);
    }
  }
  require(open.empty(), "{}:{}: an entity is still open at the end of the line", name, number);
  document.text += '\n';
}

size_t line_at(const Source& source, ptrdiff_t offset) {
  return 1 + std::ranges::count(source.content.substr(0, std::max<ptrdiff_t>(offset, 0)), '\n');
}

void append_children(const pugi::xml_node& parent, size_t depth, const Source& source, Document& document) {
  for (const pugi::xml_node& node : parent.children()) {
    if (node.type() != pugi::node_element) {
      document.text += node.value();
      continue;
    }
    const auto line = [&] { return line_at(source, node.offset_debug()); };
    if (std::string_view(node.name()) != "ne" || !node.attribute("type")) {
      throw Error("{}:{}: expected <ne type=\"...\">, found the element {}", source.name, line(),
                  quoted_text(node.name()));
    }
    if (depth == kMaxNesting) throw Error("{}:{}: entities nest deeper than {} levels", source.name, line(), depth);
    const size_t index = document.entities.size();
    document.entities.push_back({.bytes = {.begin = document.text.size()}, .label = node.attribute("type").value()});
    append_children(node, depth + 1, source, document);
    document.entities[index].bytes.end = document.text.size();
  }
}

}  // namespace

bool is_auxiliary_mark(std::string_view type) {
  constexpr std::array kMarks{"s", "f", "segm", "cap", "lower", "upper", "?"};
  return std::ranges::count(kMarks, type) > 0;
}

bool looks_like_cnec(std::string_view content) {
  constexpr size_t kSampledLines = 1000;
  int marked = 0;
  int other = 0;
  for (Lines lines(content); const auto line = lines.next();) {
    const size_t open = line->find('<');
    if (open == std::string_view::npos) continue;
    const size_t end = line->find_first_of(" <>/:@", open + 1);
    const bool typed = end != std::string_view::npos && end > open + 1 && ((*line)[end] == ' ' || (*line)[end] == '<');
    ++(typed && line->find('>', end) != std::string_view::npos ? marked : other);
    if (lines.number() >= kSampledLines) break;
  }
  return marked > other;
}

std::vector<Document> parse_cnec(const Source& source) {
  Document document{.id = source.id, .consecutive = false, .first_line = 1};
  for (Lines lines(source.content); const auto line = lines.next();) {
    parse_cnec_line(*line, document, source.name, lines.number());
  }
  return with_words(std::move(document));
}

std::vector<Document> parse_cnec_xml(const Source& source) {
  pugi::xml_document xml;
  const pugi::xml_parse_result parsed = xml.load_buffer(
      source.content.data(), source.content.size(), pugi::parse_default | pugi::parse_ws_pcdata, pugi::encoding_utf8);
  if (!parsed) throw Error("{}:{}: damaged XML: {}", source.name, line_at(source, parsed.offset), parsed.description());
  const pugi::xml_node root = xml.document_element();
  require(std::string_view(root.name()) == "doc" && !root.next_sibling(),
          "{}: this XML is not CNEC's, which is one <doc> element", source.name);
  Document document{
      .id = source.id, .consecutive = false, .first_line = static_cast<int64_t>(line_at(source, root.offset_debug()))};
  append_children(root, 0, source, document);
  check_text(document.text, source.name);  // a character reference can name what is no character
  return with_words(std::move(document));
}

}  // namespace kronika::data
