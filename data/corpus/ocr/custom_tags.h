#pragma once

// The notation of Transkribus in PAGE's `custom` attribute: `readingOrder {index:2;} person {offset:4; length:9;}`.

#include "data/annotation/document.h"

namespace kronika::data {

struct CustomTag {
  std::string_view whole;
  std::string_view name;  // with `\u0020` and the like as they are written
  std::string_view properties;

  std::optional<std::string_view> property(std::string_view key) const;
  std::optional<size_t> number(std::string_view key) const;
  /// The number that kronika gave the entity, if it wrote this tag.
  std::optional<size_t> own_number() const { return number("kronika"); }
  /// Its offset and length as a range of code points, if it has both.
  std::optional<Range> span() const;
  /// With the tag's label and score.
  Entity entity(Range bytes) const;
};

std::vector<CustomTag> parse_custom_tags(std::string_view text);
/// `span` counts code points; `continued` marks each part of an entity that is in several lines.
std::string render_custom_tag(const Entity& entity, size_t number, Range span, bool continued);

}  // namespace kronika::data
