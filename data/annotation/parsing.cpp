#include "data/annotation/parsing.h"

#include <algorithm>
#include <charconv>

#include "base/lines.h"
#include "base/log.h"

namespace kronika::data {
namespace {

bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

}  // namespace

void Notes::add(std::string_view kind, const std::function<std::string()>& place) {
  auto note = notes_.find(kind);
  if (note == notes_.end()) note = notes_.emplace(kind, Note{.first_place = place()}).first;
  ++note->second.count;
}

void Notes::merge(const Notes& later) {
  for (const auto& [kind, note] : later.notes_)
    notes_.emplace(kind, Note{0, note.first_place}).first->second.count += note.count;
}

void Notes::log() const {
  for (const auto& [kind, note] : notes_) {
    log_warning("{}: {}{}", note.first_place, kind,
                note.count > 1 ? ", " + std::to_string(note.count) + " in all" : "");
  }
}

std::optional<std::string_view> Lines::next() {
  if (rest_.empty()) return std::nullopt;
  const auto end = std::ranges::find_if(rest_, [](char byte) { return byte == '\n' || byte == '\r'; });
  const std::string_view line(rest_.begin(), end);
  rest_.remove_prefix(line.size());
  const size_t ending = rest_.starts_with("\r\r\n") ? 3 : rest_.starts_with("\r\n") ? 2 : 1;
  rest_.remove_prefix(std::min(ending, rest_.size()));
  ++number_;
  return line;
}

std::string_view stripped(std::string_view text) {
  const Range kept = trimmed(text, {0, text.size()});
  return text.substr(kept.begin, kept.size());
}

std::vector<std::string_view> split_at(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (true) {
    const size_t end = text.find(separator);
    pieces.push_back(stripped(text.substr(0, end)));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

std::optional<size_t> parse_index(std::string_view text) {
  size_t value = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
  return failure == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

CodePoints::CodePoints(std::string_view text) : text_(text) {
  for (size_t byte = 0; byte < text.size(); ++byte) {
    if (starts_character(text[byte]) && size_++ % kStride == 0) bytes_.push_back(byte);
  }
}

size_t CodePoints::byte_at(size_t code_point) const {
  if (code_point == size_) return text_.size();
  size_t byte = bytes_[code_point / kStride];
  for (size_t left = code_point % kStride; left > 0;) left -= starts_character(text_[++byte]) ? 1 : 0;
  return byte;
}

Range CodePoints::bytes_of(Range code_points, std::string_view place) const {
  require(code_points.begin < code_points.end && code_points.end <= size_,
          "{}: {} to {} is no span of the text, which has {} characters", place, code_points.begin, code_points.end,
          size_);
  return {byte_at(code_points.begin), byte_at(code_points.end)};
}

size_t CodePoints::code_point_at(size_t byte) const {
  if (byte == 0) return 0;
  const size_t block = std::ranges::upper_bound(bytes_, byte) - bytes_.begin() - 1;
  return block * kStride + std::ranges::count_if(text_.substr(bytes_[block], byte - bytes_[block]), starts_character);
}

void check_text(std::string_view text, std::string_view name, int64_t first_line) {
  const auto is_text = [](std::string_view part) { return is_utf8(part) && part.find('\0') == std::string_view::npos; };
  if (is_text(text)) return;
  for (Lines lines(text); const auto line = lines.next();) {
    if (!is_text(*line)) throw_not_utf8(std::string(name) + ":" + std::to_string(first_line - 1 + lines.number()));
  }
}

void check_mention(std::string_view mention, std::string_view found, std::string_view place) {
  if (mention == found || without_white_space(mention) == without_white_space(found)) return;
  throw Error("{}: the offsets of {} point at {}; they must count the code points of the text as it is, line ends too",
              place, quoted_text(mention), quoted_text(found));
}

void finish_document(Document& document, const Source& source) {
  document.file = source.name;
  sort_entities(document.entities);
  std::vector<size_t> open_ends;
  for (Entity& entity : document.entities) {
    const auto place = [&] { return document.place(entity.bytes.begin); };
    const auto is_control = [](unsigned char byte) { return byte < ' '; };
    if (entity.label.size() > kMaxLabelBytes || stripped(entity.label).empty() ||
        std::ranges::any_of(entity.label, is_control)) {
      throw Error("{}: {} is no label; one has 1 to {} bytes and no control characters", place(),
                  quoted_text(entity.label), kMaxLabelBytes);
    }
    std::erase_if(open_ends, [&](size_t end) { return end <= entity.bytes.begin; });
    open_ends.push_back(entity.bytes.end);
    if (open_ends.size() > kMaxNesting) throw Error("{}: entities nest deeper than {} levels", place(), kMaxNesting);
    const Range kept = trimmed(document.text, entity.bytes);
    if (kept.size() == 0) source.notes.add("an entity with no text is left out", place);
    entity.bytes = kept;
  }
  std::erase_if(document.entities, [](const Entity& entity) { return entity.bytes.size() == 0; });
  sort_entities(document.entities);
}

}  // namespace kronika::data
