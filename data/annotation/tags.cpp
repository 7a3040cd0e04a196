#include "data/annotation/tags.h"

#include <array>

namespace kronika::data {

std::string_view name_of(TagScheme scheme) {
  return std::array{"iob1", "iob2", "bioes", "bilou"}[static_cast<size_t>(scheme)];
}

std::optional<Tag> parse_tag(std::string_view text) {
  using enum TagRole;
  if (text == "O") return Tag{};
  if (text.size() < 3 || text[1] != '-' || text[2] == ' ') return std::nullopt;
  const size_t index = std::string_view("BIELSU").find(text[0]);
  if (index == std::string_view::npos) return std::nullopt;
  return Tag{std::array{begin, inside, end, end, single, single}[index], text.substr(2)};
}

void append_tag(std::vector<TaggedSpan>& spans, size_t word, Tag tag) {
  if (tag.role == TagRole::outside) return;
  const bool opens = tag.role == TagRole::begin || tag.role == TagRole::single;
  if (opens || spans.empty() || spans.back().closed || spans.back().words.end != word ||
      spans.back().label != tag.label) {
    spans.push_back({.words = {word, word}, .label = tag.label, .opened = opens});
  }
  spans.back().words.end = word + 1;
  spans.back().closed = tag.role == TagRole::end || tag.role == TagRole::single;
}

std::vector<TaggedSpan> decode_tags(std::span<const Tag> tags) {
  std::vector<TaggedSpan> spans;
  for (size_t word = 0; word < tags.size(); ++word) append_tag(spans, word, tags[word]);
  return spans;
}

std::vector<std::string> encode_tags(std::span<const TaggedSpan> spans, size_t length, TagScheme scheme) {
  std::vector<std::string> tags(length, "O");
  const TaggedSpan* previous = nullptr;
  for (const TaggedSpan& span : spans) {
    for (size_t word = span.words.begin; word < span.words.end; ++word) tags[word].assign("I-").append(span.label);
    const bool touches =
        previous != nullptr && previous->words.end == span.words.begin && previous->label == span.label;
    if (scheme != TagScheme::iob1 || touches) tags[span.words.begin][0] = 'B';
    if (scheme == TagScheme::bioes) tags[span.words.end - 1][0] = span.words.size() == 1 ? 'S' : 'E';
    if (scheme == TagScheme::bilou) tags[span.words.end - 1][0] = span.words.size() == 1 ? 'U' : 'L';
    previous = &span;
  }
  return tags;
}

std::vector<TaggedSpan> sentence_spans(const Document& document, size_t sentence) {
  const Range words = document.sentences[sentence];
  std::vector<TaggedSpan> spans;
  for (const Entity& entity : document.entities_in(document.bytes_of(words))) {
    const Range covered = document.words_of(entity.bytes);
    spans.push_back({.words = {covered.begin - words.begin, covered.end - words.begin}, .label = entity.label});
  }
  return spans;
}

}  // namespace kronika::data
