#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "data/corpus/ocr/custom_tags.h"
#include "data/corpus/ocr/page_format.h"
#include "data/tokenizer/unicode.h"

namespace kronika::data::page_format {
namespace {

/// The tags of each line. Before 2013 the schema has no `custom`, so they are lines of the metadata's comments.
class LineTags {
 public:
  explicit LineTags(const XmlPage& page) : page_(page), tags_(page.lines.size()) {
    const std::string_view name = page.root.name();
    const std::string declaration = name.find(':') == std::string_view::npos
                                        ? std::string("xmlns")
                                        : fmt::format("xmlns:{}", name.substr(0, name.find(':')));
    const std::string_view space = page.root.attribute(declaration.c_str()).value();
    in_comments_ = space.find("/2009-") != std::string_view::npos || space.find("/2010-") != std::string_view::npos;
    if (!in_comments_) {
      for (size_t line = 0; line < tags_.size(); ++line) tags_[line] = node(line).attribute("custom").value();
      return;
    }
    const std::string_view comments = child_named(child_named(page.root, "Metadata"), "Comments").child_value();
    other_comments_ = comments.substr(0, comments.find(kOpening));
    for (Lines lines(comments.substr(other_comments_.size())); const auto line = lines.next();) {
      const std::string_view rest = line->substr(std::min(line->size(), kOpening.size() - 1));
      const size_t number = parse_index(rest.substr(0, rest.find(' '))).value_or(0);
      const size_t end = rest.find("): ");
      if (line->starts_with(kOpening.substr(1)) && number > 0 && number <= tags_.size() && end != std::string::npos) {
        tags_[number - 1] = rest.substr(end + 3);
      } else if (!line->empty()) {
        other_comments_.append("\n").append(*line);
      }
    }
  }

  std::string& operator[](size_t line) { return tags_[line]; }

  void store() const {
    std::string comments = other_comments_;
    for (size_t line = 0; line < tags_.size(); ++line) {
      Node element = node(line);
      if (in_comments_) {
        if (tags_[line].empty()) continue;
        comments += fmt::format("{}{} ({}): {}", kOpening, line + 1, element.attribute("id").value(), tags_[line]);
      } else if (tags_[line] != element.attribute("custom").value()) {
        set_attribute(element, "custom", tags_[line]);
      }
    }
    Node root = page_.root;
    Node metadata = child_named(root, "Metadata");
    Node element = child_named(metadata, "Comments");
    if (!in_comments_ || comments == element.child_value()) return;
    if (!metadata) metadata = root.prepend_child(qualified_name(root, "Metadata").c_str());
    if (!element) element = metadata.append_child(qualified_name(metadata, "Comments").c_str());
    element.text().set(comments.c_str());
  }

 private:
  static constexpr std::string_view kOpening = "\nEntities in text ";

  Node node(size_t line) const { return page_.elements[line].node; }

  const XmlPage& page_;
  std::vector<std::string> tags_;
  bool in_comments_;
  std::string other_comments_;
};

/// What else Transkribus marks on a span of text.
bool is_editorial(const CustomTag& tag) {
  constexpr std::array kNames{"textStyle", "abbrev",  "unclear",    "gap",    "sic", "supplied",
                              "add",       "comment", "blackening", "speech", "div", "del"};
  return !tag.own_number() && std::ranges::count(kNames, tag.name) > 0;
}

}  // namespace

std::vector<Entity> read_entities(const XmlPage& page, const PrintedText& text, const std::function<void()>& note) {
  LineTags tags(page);
  std::vector<Entity> entities;
  using Key = std::pair<std::string_view, std::optional<size_t>>;
  std::multimap<Key, size_t> open;  // the entities that reach the end of the line before
  for (size_t line = 0; line < page.lines.size(); ++line) {
    std::multimap<Key, size_t> left_open;
    const CodePoints code_points(page.lines[line].text);
    const size_t indent = page.elements[line].indent;
    const auto within = [&](size_t offset) { return std::clamp(offset, indent, indent + code_points.size()) - indent; };
    for (const CustomTag& tag : parse_custom_tags(tags[line])) {
      const std::optional<Range> span = tag.span();
      if (!span || is_editorial(tag)) continue;
      const Range kept{within(span->begin), within(span->end)};
      if (kept.size() == 0 || span->size() > kept.size() + 1) {  // a selection may take in one trimmed space
        note();
        continue;
      }
      const Range bytes = text.bytes_of(line, code_points.bytes_of(kept, ""));
      const bool continued = tag.property("continued") == "true";
      const Key key{tag.name, tag.own_number()};
      size_t index = entities.size();
      if (const auto earlier = open.find(key); continued && kept.begin == 0 && earlier != open.end()) {
        index = open.extract(earlier).mapped();
        entities[index].bytes.end = bytes.end;
      } else {
        entities.push_back(tag.entity(bytes));
      }
      if (continued && kept.end == code_points.size()) left_open.emplace(key, index);
    }
    open = std::move(left_open);
  }
  return entities;
}

void remove_own_entities(XmlPage& page) {
  LineTags tags(page);
  for (size_t line = 0; line < page.lines.size(); ++line) {
    std::string kept;
    const char* rest = tags[line].c_str();
    for (const CustomTag& tag : parse_custom_tags(tags[line])) {
      if (!tag.own_number()) continue;
      kept += without_trailing_space({rest, tag.whole.data()});
      rest = tag.whole.data() + tag.whole.size();
    }
    tags[line] = kept + rest;
  }
  tags.store();
}

void add_entities(XmlPage& page, const PrintedText& text, std::span<const Entity> entities) {
  LineTags tags(page);
  std::map<size_t, CodePoints> code_points;
  for (size_t number = 1; const Entity& entity : entities) {
    const auto parts = text.lines_of(entity.bytes);
    for (const auto& [line, bytes] : parts) {
      const CodePoints& offsets = code_points.try_emplace(line, page.lines[line].text).first->second;
      const size_t indent = page.elements[line].indent;
      const Range span{indent + offsets.code_point_at(bytes.begin), indent + offsets.code_point_at(bytes.end)};
      tags[line]
          .append(tags[line].empty() ? "" : " ")
          .append(render_custom_tag(entity, number, span, parts.size() > 1));
    }
    ++number;
  }
  tags.store();
}

}  // namespace kronika::data::page_format
