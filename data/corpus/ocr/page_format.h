#pragma once

#include "data/corpus/ocr/xml_page.h"

/// PRImA's PAGE, 2010 to 2019. Entities are tags in a line's `custom` attribute, as Transkribus keeps them.
namespace kronika::data::page_format {

void read_lines(XmlPage& page);
std::optional<Box> box_of(Node element);
void describe(const XmlPage& page, Layout& layout);

std::vector<Entity> read_entities(const XmlPage& page, const PrintedText& text, const std::function<void()>& note);
void remove_own_entities(XmlPage& page);
void add_entities(XmlPage& page, const PrintedText& text, std::span<const Entity> entities);

}  // namespace kronika::data::page_format
