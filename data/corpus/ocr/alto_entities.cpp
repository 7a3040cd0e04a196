#include <fmt/format.h>

#include <algorithm>

#include "data/annotation/rendering.h"
#include "data/corpus/ocr/alto_format.h"
#include "data/corpus/ocr/custom_tags.h"

namespace kronika::data::alto_format {
namespace {

constexpr std::string_view kOwnPrefix = "kronika_entity_";

/// The Strings in reading order, with their bytes in the page's text.
std::vector<XmlPage::Word> placed_words(const XmlPage& page, const PrintedText& text) {
  std::vector<XmlPage::Word> words;
  for (size_t line = 0; line < page.lines.size(); ++line) {
    for (const auto& [bytes, node] : page.elements[line].words) words.push_back({text.bytes_of(line, bytes), node});
  }
  return words;
}

/// 2.0 and 2.1 share a namespace, and only the schema's name tells them apart.
bool has_tags(Node root) {
  bool namespaced = false;
  bool before_tags = false;
  for (const pugi::xml_attribute attribute : root.attributes()) {
    const std::string_view value = attribute.value();
    const auto names = [value](const char* part) { return value.find(part) != std::string_view::npos; };
    namespaced |= names("/alto/ns-v") && !names("/alto/ns-v1");
    before_tags |= names("alto-v2.0") || names("alto-2-0");
  }
  return child_named(root, "Tags") || (namespaced && !before_tags);
}

/// A String may hold more than the entity, so kronika adds the offset from its first String, and the length.
std::optional<CustomTag> own_tag(const char* text) {
  const std::vector<CustomTag> tags = parse_custom_tags(text);
  return tags.size() == 1 && tags[0].own_number() && tags[0].span() ? std::optional(tags[0]) : std::nullopt;
}

}  // namespace

std::vector<Entity> read_entities(const XmlPage& page, const PrintedText& text, const std::function<void()>& note) {
  std::map<std::string_view, Node> tags;
  for (const Node tag : child_named(page.root, "Tags").children()) {
    if (local_name(tag) == "NamedEntityTag") tags.emplace(tag.attribute("ID").value(), tag);
  }
  const CodePoints code_points(text.text());
  std::vector<Entity> entities;
  const auto add_own = [&](const CustomTag& tag, Range first_word) {
    const size_t start = code_points.code_point_at(first_word.begin);
    const Range span = tag.span().value_or(Range());
    if (span.size() == 0 || start + span.end > code_points.size()) return note();
    entities.push_back(tag.entity(code_points.bytes_of({start + span.begin, start + span.end}, "")));
  };
  std::map<std::string_view, std::optional<size_t>> open;  // on the word before, with the entity that may still grow
  for (const auto& [bytes, node] : placed_words(page, text)) {
    for (const Node alternative : node.children()) {
      if (const auto own = own_tag(alternative.attribute("PURPOSE").value())) add_own(*own, bytes);
    }
    std::map<std::string_view, std::optional<size_t>> here;
    for (const std::string_view id : split_at(node.attribute("TAGREFS").value(), ' ')) {
      const auto tag = tags.find(id);
      if (tag == tags.end() || here.contains(id)) continue;
      std::optional<size_t>& growing = here[id];
      if (const auto earlier = open.find(id); earlier != open.end()) {
        growing = earlier->second;
        if (growing) entities[*growing].bytes.end = bytes.end;
      } else if (const auto own = own_tag(tag->second.attribute("DESCRIPTION").value())) {
        add_own(*own, bytes);
      } else {
        growing = entities.size();
        entities.push_back({bytes, tag->second.attribute("TYPE").as_string(tag->second.attribute("LABEL").value())});
      }
    }
    open = std::move(here);
  }
  return entities;
}

void remove_own_entities(XmlPage& page) {
  const auto remove_children = [](Node parent, const char* attribute) {
    for (Node child = parent.first_child(); child;) {
      const Node current = std::exchange(child, child.next_sibling());
      if (own_tag(current.attribute(attribute).value())) parent.remove_child(current);
    }
  };
  remove_children(child_named(page.root, "Tags"), "DESCRIPTION");
  for (const XmlPage::Element& element : page.elements) {
    for (const auto& [bytes, node] : element.words) {
      remove_children(node, "PURPOSE");
      const std::string_view references = node.attribute("TAGREFS").value();
      if (references.find(kOwnPrefix) == std::string_view::npos) continue;
      std::string kept;
      for (const std::string_view id : split_at(references, ' ')) {
        if (!id.starts_with(kOwnPrefix)) kept.append(kept.empty() ? "" : " ").append(id);
      }
      set_attribute(node, "TAGREFS", kept);
    }
  }
}

void add_entities(XmlPage& page, const PrintedText& text, std::span<const Entity> entities) {
  const bool as_tags = has_tags(page.root);
  Node tags = child_named(page.root, "Tags");
  if (as_tags && !tags && !entities.empty()) {
    const Node order = child_named(page.root, "ReadingOrder");
    tags = page.root.insert_child_before(qualified_name(page.root, "Tags").c_str(),
                                         order ? order : child_named(page.root, "Layout"));
  }
  const std::vector<XmlPage::Word> words = placed_words(page, text);
  const CodePoints code_points(text.text());
  for (size_t number = 0; const Entity& entity : entities) {
    auto word =
        std::ranges::upper_bound(words, entity.bytes.begin, {}, [](const auto& each) { return each.bytes.end; });
    const size_t start = code_points.code_point_at(word->bytes.begin);
    const Range span{code_points.code_point_at(entity.bytes.begin) - start,
                     code_points.code_point_at(entity.bytes.end) - start};
    const std::string exact = render_custom_tag(entity, ++number, span, false);
    const std::string mention =
        on_one_line(std::string_view(text.text()).substr(entity.bytes.begin, entity.bytes.size()));
    if (!as_tags) {
      Node alternative = Node(word->node).append_child(qualified_name(word->node, "ALTERNATIVE").c_str());
      set_attribute(alternative, "PURPOSE", exact);
      alternative.text().set(mention.c_str());
      continue;
    }
    const std::string id = fmt::format("{}{}", kOwnPrefix, number);
    const Node tag = tags.append_child(qualified_name(tags, "NamedEntityTag").c_str());
    set_attribute(tag, "ID", id);
    set_attribute(tag, "TYPE", entity.label);
    set_attribute(tag, "LABEL", mention);
    set_attribute(tag, "DESCRIPTION", exact);
    for (; word != words.end() && word->bytes.begin < entity.bytes.end; ++word) {
      const std::string references = word->node.attribute("TAGREFS").value();
      set_attribute(word->node, "TAGREFS", references.empty() ? id : fmt::format("{} {}", references, id));
    }
  }
}

}  // namespace kronika::data::alto_format
