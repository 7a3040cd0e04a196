#include "data/annotation/document.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "data/tokenizer/unicode.h"

namespace kronika::data {

Range Document::words_of(Range bytes) const {
  const auto first = std::ranges::upper_bound(words, bytes.begin, {}, &Range::end);
  const auto last = std::ranges::lower_bound(first, words.end(), bytes.end, {}, &Range::begin);
  return {static_cast<size_t>(first - words.begin()), static_cast<size_t>(last - words.begin())};
}

std::span<const Entity> Document::entities_in(Range bytes) const {
  const auto begin_of = [](const Entity& entity) { return entity.bytes.begin; };
  return {std::ranges::lower_bound(entities, bytes.begin, {}, begin_of),
          std::ranges::lower_bound(entities, bytes.end, {}, begin_of)};
}

std::string Document::place(size_t byte) const {
  if (!word_lines.empty()) {
    return fmt::format("{}:{}", file, word_lines[std::min(words_of({byte, byte}).begin, word_lines.size() - 1)]);
  }
  if (layout) return file;
  if (first_line == 0) return fmt::format("{}{}document {}", file, file.empty() ? "" : ", ", id);
  return fmt::format("{}:{}", file, first_line + std::ranges::count(slice({0, byte}), '\n'));
}

void sort_entities(std::vector<Entity>& entities) {
  std::ranges::stable_sort(entities, [](const Entity& left, const Entity& right) {
    return std::pair(left.bytes.begin, right.bytes.end) < std::pair(right.bytes.begin, left.bytes.end);
  });
}

void walk_nested(const Document& document, Range bytes, const std::function<void(Range)>& text,
                 const std::function<void(const Entity&)>& open, const std::function<void(const Entity&)>& close) {
  std::vector<const Entity*> inside;
  const auto walk_to = [&](size_t end) {
    for (; !inside.empty() && inside.back()->bytes.end <= end; inside.pop_back()) {
      text({std::exchange(bytes.begin, inside.back()->bytes.end), inside.back()->bytes.end});
      close(*inside.back());
    }
    text({std::exchange(bytes.begin, end), end});
  };
  for (const Entity& entity : document.entities_in(bytes)) {
    walk_to(entity.bytes.begin);
    inside.push_back(&entity);
    open(entity);
  }
  walk_to(bytes.end);
}

bool is_flat(const Document& document) {
  const auto overlap = [](const Entity& left, const Entity& right) { return right.bytes.begin < left.bytes.end; };
  return std::ranges::adjacent_find(document.entities, overlap) == document.entities.end();
}

Range trimmed(std::string_view text, Range bytes) {
  const std::string_view rest = without_leading_space(text.substr(bytes.begin, bytes.size()));
  const size_t begin = bytes.end - rest.size();
  return {begin, begin + without_trailing_space(rest).size()};
}

std::vector<Range> split_at_white_space(std::string_view text, Range bytes) {
  std::vector<Range> runs;
  for (size_t at = bytes.begin; at < bytes.end;) {
    const Character character = first_character(text.substr(at));
    if (!is_white_space(character.code)) {
      if (runs.empty() || runs.back().end != at) runs.push_back({at, at});
      runs.back().end += character.bytes;
    }
    at += character.bytes;
  }
  return runs;
}

std::string without_white_space(std::string_view text) {
  std::string result;
  for (const Range run : split_at_white_space(text, {0, text.size()})) result += text.substr(run.begin, run.size());
  return result;
}

std::string quoted_text(std::string_view text) {
  constexpr int kMaxCharacters = 60;
  std::string result = "\"";
  for (int count = 0; count < kMaxCharacters && !text.empty(); ++count) {
    const Character character = first_character(text);
    append_character(character.code < ' ' ? U' ' : character.code, result);
    text.remove_prefix(character.bytes);
  }
  return result + (text.empty() ? "\"" : "...\"");
}

std::vector<std::string> labels_of(std::span<const Document> documents) {
  std::set<std::string_view> labels;
  for (const Document& document : documents) {
    for (const Entity& entity : document.entities) labels.insert(entity.label);
  }
  return {labels.begin(), labels.end()};
}

Document excerpt(const Document& document, Range sentence_range) {
  return excerpt(document, std::span(&sentence_range, 1));
}

Document excerpt(const Document& document, std::span<const Range> sentence_ranges) {
  Document part{.id = document.id, .consecutive = document.consecutive, .file = document.file};
  const auto moved = [](Range range, size_t from, size_t to) {
    return Range{range.begin - from + to, range.end - from + to};
  };
  size_t next_word = 0;
  for (const Range sentences : sentence_ranges) {
    const Range words{document.sentences[sentences.begin].begin, document.sentences[sentences.end - 1].end};
    const Range bytes = document.bytes_of(words);
    if (!part.text.empty()) {
      part.text += words.begin == next_word ? document.slice({document.words[next_word - 1].end, bytes.begin}) : "\n";
    }
    for (const Entity& entity : document.entities_in(bytes)) {
      part.entities.emplace_back(entity).bytes = moved(entity.bytes, bytes.begin, part.text.size());
    }
    for (size_t sentence = sentences.begin; sentence < sentences.end; ++sentence) {
      part.sentences.push_back(moved(document.sentences[sentence], words.begin, part.words.size()));
    }
    for (next_word = words.begin; next_word < words.end; ++next_word) {
      part.words.push_back(moved(document.words[next_word], bytes.begin, part.text.size()));
      if (!document.word_lines.empty()) part.word_lines.push_back(document.word_lines[next_word]);
    }
    part.text += document.slice(bytes);
  }
  return part;
}

}  // namespace kronika::data
