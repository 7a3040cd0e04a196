#include "data/corpus/ocr/custom_tags.h"

#include <fmt/format.h>

#include <charconv>

#include "data/corpus/ocr/xml_page.h"
#include "data/tokenizer/unicode.h"

namespace kronika::data {

std::optional<std::string_view> CustomTag::property(std::string_view key) const {
  for (const std::string_view pair : split_at(properties, ';')) {
    const size_t colon = pair.find(':');
    if (colon != std::string_view::npos && stripped(pair.substr(0, colon)) == key) {
      return stripped(pair.substr(colon + 1));
    }
  }
  return std::nullopt;
}

std::optional<size_t> CustomTag::number(std::string_view key) const {
  const std::optional<size_t> value = parse_index(property(key).value_or(""));
  return value && *value <= UINT32_MAX ? value : std::nullopt;
}

std::optional<Range> CustomTag::span() const {
  const std::optional<size_t> offset = number("offset");
  const std::optional<size_t> length = number("length");
  return offset && length ? std::optional(Range{*offset, *offset + *length}) : std::nullopt;
}

Entity CustomTag::entity(Range bytes) const {
  Entity result{.bytes = bytes, .score = parse_number(property("score").value_or(""))};
  for (size_t at = 0; at < name.size(); ++at) {
    const std::string_view escape = name.substr(at, 6);
    uint16_t code = 0;
    if (escape.size() == 6 && escape.starts_with("\\u") &&
        std::from_chars(escape.begin() + 2, escape.end(), code, 16).ptr == escape.end()) {
      append_character(code, result.label);
      at += escape.size() - 1;
    } else {
      result.label += name[at];
    }
  }
  result.label = repaired_utf8(result.label);
  return result;
}

std::vector<CustomTag> parse_custom_tags(std::string_view text) {
  std::vector<CustomTag> tags;
  for (size_t close = 0; (close = text.find('}')) != std::string_view::npos; text.remove_prefix(close + 1)) {
    const std::string_view head = text.substr(0, close);
    const size_t open = head.rfind('{');  // an earlier one was never closed
    if (open == std::string_view::npos) continue;
    const std::string_view before = without_trailing_space(head.substr(0, open));
    const size_t begin = before.find_last_of(" \t\n") + 1;
    tags.push_back({text.substr(begin, close + 1 - begin), before.substr(begin), head.substr(open + 1)});
  }
  return tags;
}

std::string render_custom_tag(const Entity& entity, size_t number, Range span, bool continued) {
  std::string tag;
  for (std::string_view rest = entity.label; !rest.empty();) {
    const auto [code, bytes] = first_character(rest);
    const bool special = is_white_space(code) || std::u32string_view(U"{};:\\").find(code) != std::u32string_view::npos;
    tag += special ? fmt::format("\\u{:04x}", static_cast<uint32_t>(code)) : rest.substr(0, bytes);
    rest.remove_prefix(bytes);
  }
  tag += fmt::format(" {{offset:{}; length:{};{}", span.begin, span.size(), continued ? " continued:true;" : "");
  if (entity.score) tag += fmt::format(" score:{:.6f};", *entity.score);
  return tag + fmt::format(" kronika:{};}}", number);
}

}  // namespace kronika::data
