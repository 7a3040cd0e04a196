#pragma once

// What the readers and writers of PAGE and ALTO share.

#include <pugixml.hpp>

#include "data/corpus/ocr/ocr_file.h"

namespace kronika::data {

using Node = pugi::xml_node;

/// A printed page with the elements behind its lines.
struct XmlPage : PrintedPage {
  struct Word {
    Range bytes;  // of its line's text
    Node node;
  };
  struct Element {
    Node node;
    std::vector<Word> words;  // covering the line but its white space, or none
    size_t indent = 0;        // the characters trimmed from the start of the element's text
  };

  Node root;
  std::vector<Element> elements;  // one for each line
};

/// Without its namespace prefix.
std::string_view local_name(Node node);
/// The first child element of this local name.
Node child_named(Node parent, std::string_view name);
/// The name that a new child of `parent` needs to be in its namespace.
std::string qualified_name(Node parent, std::string_view name);
/// An empty value removes the attribute.
void set_attribute(Node element, const char* name, const std::string& value);
/// Calls `visit` on the elements below `parent` in the file's order, and descends where it returns true.
void for_each_element(Node parent, const std::function<bool(Node)>& visit);
/// Nothing unless the text starts with a finite number.
std::optional<double> parse_number(std::string_view text);

/// The mean of confidences, given from 0 to 1 or in per cent.
class MeanConfidence {
 public:
  void add(std::string_view text);
  std::optional<double> value() const { return count_ > 0 ? std::optional(sum_ / count_) : std::nullopt; }

 private:
  double sum_ = 0;
  int count_ = 0;
};

/// Each format reads its lines, measures its elements, and keeps entities in its own way.
struct OcrDialect {
  void (*read_lines)(XmlPage& page);
  std::optional<Box> (*box_of)(Node element);
  void (*describe)(const XmlPage& page, Layout& layout);
  /// `note` is told of each entity that cannot be read.
  std::vector<Entity> (*read_entities)(const XmlPage& page, const PrintedText& text, const std::function<void()>& note);
  void (*remove_own_entities)(XmlPage& page);
  void (*add_entities)(XmlPage& page, const PrintedText& text, std::span<const Entity> entities);
};

}  // namespace kronika::data
