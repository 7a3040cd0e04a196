#include "data/corpus/ocr/xml_page.h"

#include <charconv>
#include <cmath>

namespace kronika::data {

std::string_view local_name(Node node) {
  const std::string_view name = node.type() == pugi::node_element ? node.name() : "";
  return name.substr(name.find(':') + 1);
}

Node child_named(Node parent, std::string_view name) {
  return parent.find_child([name](Node child) { return local_name(child) == name; });
}

std::string qualified_name(Node parent, std::string_view name) {
  const std::string_view own = parent.name();
  return std::string(own.substr(0, own.find(':') + 1)).append(name);
}

void set_attribute(Node element, const char* name, const std::string& value) {
  if (value.empty()) {
    element.remove_attribute(name);
    return;
  }
  if (!element.attribute(name)) element.append_attribute(name);
  element.attribute(name).set_value(value.c_str());
}

void for_each_element(Node parent, const std::function<bool(Node)>& visit) {
  for (Node node = parent.first_child(); node;) {
    if (node.type() == pugi::node_element && visit(node) && node.first_child()) {
      node = node.first_child();
      continue;
    }
    while (node != parent && !node.next_sibling()) node = node.parent();
    node = node == parent ? Node() : node.next_sibling();
  }
}

std::optional<double> parse_number(std::string_view text) {
  double value = 0;
  const bool read = std::from_chars(text.begin(), text.end(), value).ec == std::errc();
  return read && std::abs(value) < 1e12 ? std::optional(value) : std::nullopt;
}

void MeanConfidence::add(std::string_view text) {
  const std::optional<double> value = parse_number(text);
  if (!value || *value < 0 || text.find(',') != std::string_view::npos) return;
  sum_ += *value > 1 ? *value / 100 : *value;
  ++count_;
}

}  // namespace kronika::data
