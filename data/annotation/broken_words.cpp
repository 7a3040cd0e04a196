#include "data/annotation/broken_words.h"

#include <algorithm>
#include <array>

#include "data/annotation/split_words.h"
#include "data/tokenizer/unicode.h"

namespace kronika::data {
namespace {

/// With the other codes of a hyphen: the soft one, U+2010 and Fraktur's double one.
constexpr std::u32string_view kBreakMarks = U"-¬=„\u00AD\u2010\u2E17";

bool ends_in_letter(std::string_view text) {
  return !text.empty() && (is_letter(last_character(text).code) || is_mark(last_character(text).code));
}

bool is_conjunction(std::string_view word) {
  constexpr std::array kConjunctions{"und", "oder", "bis", "sowie", "and", "or", "nebo", "ja", "või", "ning", "un"};
  return std::ranges::count(kConjunctions, word) > 0;
}

/// Some corpora make the mark a token of its own. A quote that is closed in its sentence is none.
bool is_lone_mark(const Document& document, size_t word, size_t sentence_end) {
  if (document.word_lines.empty() || document.word(word) != "„") return document.word(word) == "¬";
  constexpr size_t kLongestQuote = 100;
  for (size_t next = word + 1; next < std::min(sentence_end, word + kLongestQuote); ++next) {
    for (const char* closing : {"“", "”", "\"", "''"}) {
      if (document.word(next).find(closing) != std::string_view::npos) return false;
    }
  }
  return true;
}

/// The word that goes on with this one, or 0.
size_t next_part(const Document& document, size_t word, size_t sentence_end) {
  const bool marked = ends_broken(document.word(word));
  const size_t next = word + (marked ? 1 : 2);
  if (next >= sentence_end) return 0;
  if (!marked && !(is_lone_mark(document, word + 1, sentence_end) && ends_in_letter(document.word(word)))) return 0;
  const std::string_view gap = document.slice({document.words[next - 1].end, document.words[next].begin});
  const bool at_line_end = gap.find_first_of("\r\n") != std::string_view::npos;
  return starts_lower(document.word(next)) && (at_line_end || !is_conjunction(document.word(next))) ? next : 0;
}

}  // namespace

std::string_view without_break_mark(std::string_view text) {
  if (text.empty()) return text;
  const Character last = last_character(text);
  return text.substr(0, text.size() - (kBreakMarks.find(last.code) != std::u32string_view::npos ? last.bytes : 0));
}

bool ends_broken(std::string_view text) {
  const std::string_view stem = without_break_mark(text);
  return stem.size() < text.size() && ends_in_letter(stem);
}

std::vector<Range> find_word_breaks(std::string_view text) {
  std::vector<Range> breaks;
  for (size_t begin = 0; begin < text.size();) {
    const size_t end =
        std::find_if(text.begin() + begin, text.end(), [](char byte) { return byte == '\n' || byte == '\r'; }) -
        text.begin();
    const std::string_view line = without_trailing_space(text.substr(begin, end - begin));
    const std::string_view rest = without_leading_space(text.substr(end));
    const size_t next = text.size() - rest.size();
    const bool one_page = text.substr(begin, next - begin).substr(line.size()).find('\f') == std::string_view::npos;
    if (ends_broken(line) && starts_lower(rest) && one_page) {
      breaks.push_back({begin + without_break_mark(line).size(), next});
    }
    begin = next;
  }
  return breaks;
}

JoinedText::JoinedText(std::string_view original, std::vector<Range> breaks) : breaks_(std::move(breaks)) {
  text.reserve(original.size());
  for (size_t index = 0; index <= breaks_.size(); ++index) {
    const size_t begin = index > 0 ? breaks_[index - 1].end : 0;
    const size_t end = index < breaks_.size() ? breaks_[index].begin : original.size();
    const std::string_view piece = original.substr(begin, end - begin);
    const size_t start = text.size();
    text += piece;
    if (index < breaks_.size()) joints_.push_back(text.size());
    const size_t space = index > 0 ? piece.find_first_of(" \r\n") : std::string_view::npos;
    if (space == std::string_view::npos || piece[space] != ' ') continue;
    // The new line end must neither break a word nor make a blank line.
    const std::string_view after = piece.substr(space + 1);
    const bool word_follows = !after.empty() && !is_white_space(first_character(after).code);
    if (word_follows && !ends_broken(std::string_view(text).substr(0, start + space))) text[start + space] = '\n';
  }
}

size_t JoinedText::joined(size_t byte) const {
  const size_t passed = std::ranges::upper_bound(breaks_, byte, {}, &Range::begin) - breaks_.begin();
  return passed == 0 ? byte : joints_[passed - 1] + byte - std::min(byte, breaks_[passed - 1].end);
}

Range JoinedText::original(Range bytes) const {
  const auto after = [&](auto joint, size_t byte) {
    const size_t passed = joint - joints_.begin();
    return passed == 0 ? byte : breaks_[passed - 1].end + byte - joints_[passed - 1];
  };
  return {after(std::ranges::upper_bound(joints_, bytes.begin), bytes.begin),
          after(std::ranges::lower_bound(joints_, bytes.end), bytes.end)};
}

std::optional<WholeWords> with_whole_words(const Document& document) {
  std::vector<bool> edge_before(document.words.size() + 1);
  for (const Entity& entity : document.entities) {
    const Range words = document.words_of(entity.bytes);
    edge_before[words.begin] = edge_before[words.end] = true;
  }
  WholeWords whole;
  std::vector<Range>& words = whole.document.words;
  for (const Range sentence : document.sentences) {
    const size_t first = words.size();
    for (size_t word = sentence.begin; word < sentence.end; ++word) {
      const size_t begin = word;
      std::string stem;
      for (size_t next = 0; (next = next_part(document, word, sentence.end)) > 0; word = next) {
        if (edge_before[word + 1] || edge_before[next]) break;
        stem += without_break_mark(document.word(word));
      }
      if (word > begin) whole.spellings[words.size()] = stem.append(document.word(word));
      words.push_back(document.bytes_of({begin, word + 1}));
    }
    whole.document.sentences.push_back({first, words.size()});
  }
  if (whole.spellings.empty()) return std::nullopt;
  whole.document.text = document.text;
  whole.document.entities = document.entities;
  whole.document.consecutive = document.consecutive;
  return whole;
}

}  // namespace kronika::data
