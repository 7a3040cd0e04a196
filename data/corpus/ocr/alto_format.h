#pragma once

#include "data/corpus/ocr/xml_page.h"

/// ALTO 1 to 4. An entity is a NamedEntityTag that its words refer to; before 2.1, which brought tags, it is an
/// ALTERNATIVE of its first word.
namespace kronika::data::alto_format {

void read_lines(XmlPage& page);
std::optional<Box> box_of(Node element);
void describe(const XmlPage& page, Layout& layout);

std::vector<Entity> read_entities(const XmlPage& page, const PrintedText& text, const std::function<void()>& note);
void remove_own_entities(XmlPage& page);
void add_entities(XmlPage& page, const PrintedText& text, std::span<const Entity> entities);

}  // namespace kronika::data::alto_format
