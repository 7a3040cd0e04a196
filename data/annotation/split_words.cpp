#include "data/annotation/split_words.h"

#include <unicode/uchar.h>

#include "data/annotation/abbreviations.h"
#include "data/annotation/broken_words.h"
#include "data/tokenizer/unicode.h"

namespace kronika::data {
namespace {

char32_t first_code(std::string_view text) { return text.empty() ? U' ' : first_character(text).code; }
bool is_among(char32_t code, std::u32string_view codes) { return codes.find(code) != std::u32string_view::npos; }

/// Letters and digits, with what attaches to them: combining marks, soft hyphens, private-use ligatures.
bool is_word_part(char32_t code) {
  constexpr uint32_t kMask = U_GC_L_MASK | U_GC_N_MASK | U_GC_M_MASK | U_GC_CF_MASK | U_GC_CO_MASK;
  return (U_GET_GC_MASK(static_cast<UChar32>(code)) & kMask) != 0 || code == '_';
}

/// A mark stays with its word at the end of a line, and a hyphen also where the lines were run together.
bool keeps_mark(char32_t mark, std::string_view rest) {
  const size_t next = rest.find_first_not_of(" \t");
  if (next == std::string_view::npos || rest[next] == '\n' || rest[next] == '\r') return true;
  return is_among(mark, U"-¬") && next > 0 && starts_lower(rest.substr(next));
}

size_t word_part_bytes(std::string_view text) {
  size_t bytes = 0;
  while (bytes < text.size()) {
    const Character character = first_character(text.substr(bytes));
    if (!is_word_part(character.code)) break;
    bytes += character.bytes;
  }
  return bytes;
}

/// Whether a mark between two runs of letters or digits leaves them one word.
bool joins(std::string_view before, char32_t mark, std::string_view after) {
  const bool digit_before = is_number(last_character(before).code);
  if (is_among(mark, U"-\u2010\u2011'’@&")) return true;
  if (digit_before && starts_digit(after)) return is_among(mark, U".,:/");
  if (mark != '.') return false;
  if (digit_before) return after.size() <= 2 && starts_lower(after);  // 20.ho
  const bool lone_letter = first_character(after).bytes == after.size();
  return (lone_letter && !starts_digit(after)) || (starts_lower(after) && classify_stem(before) == Stem::word);
}

bool keeps_dot(std::string_view word, std::string_view after) {
  if (after.starts_with('.')) return false;
  const std::string_view next = without_leading_space(after);
  if (starts_lower(next) || is_among(first_code(after), U",;:")) return true;
  const Stem stem = classify_stem(word);
  if (stem == Stem::before_number) return starts_digit(next);
  if (stem == Stem::ordinal) return !next.empty() && !opens_sentences(next.substr(0, word_part_bytes(next)));
  return stem != Stem::word && stem != Stem::closing;
}

/// The length of the word at the start of `text`, of which the first `limit` bytes hold no white space.
size_t word_bytes(std::string_view text, size_t limit) {
  const std::string_view chunk = text.substr(0, limit);
  if (chunk.starts_with("http://") || chunk.starts_with("https://") || chunk.starts_with("www.")) {
    std::string_view address = chunk;
    while (is_among(last_character(address).code, U".,;:!?)]\"'“”»«"))
      address.remove_suffix(last_character(address).bytes);
    return address.size();
  }
  size_t end = word_part_bytes(chunk);
  if (end == 0) {
    const Character mark = first_character(chunk);
    if (mark.code == '.' || mark.code == '-') return std::min(chunk.find_first_not_of(chunk[0]), limit);
    end = mark.bytes;
    while (u_hasBinaryProperty(static_cast<UChar32>(first_code(chunk.substr(end))), UCHAR_GRAPHEME_EXTEND) != 0) {
      end += first_character(chunk.substr(end)).bytes;
    }
    return end;
  }
  while (end < limit) {
    const std::string_view word = chunk.substr(0, end);
    const Character mark = first_character(chunk.substr(end));
    const size_t next = end + mark.bytes;
    const size_t run = word_part_bytes(chunk.substr(next));
    if (run > 0 && joins(word, mark.code, chunk.substr(next, run))) {
      end = next + run;
      continue;
    }
    const bool broken = ends_broken(chunk.substr(0, next)) && keeps_mark(mark.code, text.substr(next));
    return broken || (mark.code == '.' && keeps_dot(word, text.substr(next))) ? next : end;
  }
  return end;
}

}  // namespace

bool starts_lower(std::string_view text) { return u_islower(static_cast<UChar32>(first_code(text))) != 0; }
bool starts_digit(std::string_view text) { return is_number(first_code(text)); }

std::vector<Range> split_words(std::string_view text) {
  std::vector<Range> words;
  for (const Range chunk : split_at_white_space(text, {0, text.size()})) {
    for (size_t begin = chunk.begin; begin < chunk.end; begin = words.back().end) {
      words.push_back({begin, begin + word_bytes(text.substr(begin), chunk.end - begin)});
    }
  }
  return words;
}

}  // namespace kronika::data
