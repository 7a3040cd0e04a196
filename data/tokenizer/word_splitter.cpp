// Whether a word starts at a character follows from its kind and the kind before it, so the common case is two table
// look-ups a byte with no branch to mispredict. Only apostrophes, runs of white space and characters of three or four
// bytes take the slow path.
#include "data/tokenizer/word_splitter.h"

#include <array>
#include <bit>
#include <cstring>

#include "data/tokenizer/unicode.h"

namespace kronika::data {
namespace {

static_assert(std::endian::native == std::endian::little);

enum Kind : uint8_t {
  kLetter,
  kNumber,
  kSymbol,
  kSpace,  // U+0020, which joins the word after it
  kOtherSpace,
  kWordEnd,       // only as the kind before: the start of the text, or a contraction
  kContinuation,  // not the first byte of its character
  kUndecided,     // two bytes do not tell
  kKindCount
};

constexpr bool is_space(uint8_t kind) { return kind == kSpace || kind == kOtherSpace; }

Kind kind_of(char32_t code) {
  if (is_letter(code)) return kLetter;
  if (is_white_space(code)) return code == ' ' ? kSpace : kOtherSpace;
  return is_number(code) ? kNumber : kSymbol;
}

/// The kind of a byte, by that byte (low) and the next (high).
struct KindTable {
  std::array<uint8_t, 1 << 16> of_pair{};

  KindTable() {
    for (char32_t first = 0; first < 256; ++first) {
      std::array<Kind, 64> by_payload{};
      if (first >= 0xC0 && first < 0xE0) {
        for (char32_t payload = 0; payload < 64; ++payload) by_payload[payload] = kind_of((first & 31) << 6 | payload);
      } else {
        by_payload.fill(first == '\'' || first >= 0xE0 ? kUndecided : first >= 0x80 ? kContinuation : kind_of(first));
      }
      for (char32_t second = 0; second < 256; ++second) of_pair[second << 8 | first] = by_payload[second & 63];
    }
  }
};

enum Step : uint8_t { kGoOn = 0, kStartWord = 1, kLookCloser };

constexpr auto kSteps = [] {
  std::array<std::array<uint8_t, kKindCount>, kKindCount> steps{};
  for (uint8_t before = 0; before < kKindCount; ++before) {
    for (uint8_t kind = 0; kind < kKindCount; ++kind) {
      if (kind == kUndecided || (is_space(before) && is_space(kind))) {
        steps[before][kind] = kLookCloser;
      } else if (kind != kContinuation && kind != before && before != kSpace) {
        steps[before][kind] = kStartWord;
      }
    }
  }
  return steps;
}();

size_t contraction_bytes(std::string_view text) {
  for (const std::string_view contraction : {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"}) {
    if (text.starts_with(contraction)) return contraction.size();
  }
  return 0;
}

struct Decision {
  bool starts_word;
  Kind kind;
  size_t bytes;
};

Decision look_closer(uint8_t before, std::string_view rest) {
  const Character character = first_character(rest);
  const Kind kind = kind_of(character.code);
  if (kSteps[before][kind] == kLookCloser) {
    // A run of white space gives up its last character if a word follows.
    const std::string_view after = rest.substr(character.bytes);
    return {!after.empty() && !is_white_space(first_character(after).code), kind, character.bytes};
  }
  const bool starts_word = kSteps[before][kind] == kStartWord;
  if (starts_word && character.code == '\'') {
    if (const size_t bytes = contraction_bytes(rest); bytes > 0) return {true, kWordEnd, bytes};
  }
  return {starts_word, kind, character.bytes};
}

}  // namespace

void WordSplitter::split(std::string_view text) {
  static const KindTable kinds;
  text_.assign(add_prefix_space_ && !text.empty() && !text.starts_with(' ') ? 1 : 0, ' ').append(text);
  const size_t end = text_.size();
  text_.append(kReadableBytes, '\0');
  if (capacity_ <= end) {
    capacity_ = std::bit_ceil(end + 1);
    starts_ = std::make_unique_for_overwrite<uint32_t[]>(capacity_);
  }

  const char* bytes = text_.data();
  uint32_t* start = starts_.get();
  size_t before = kWordEnd;
  for (size_t position = 0; position < end;) {
    uint16_t pair = 0;
    std::memcpy(&pair, bytes + position, sizeof pair);
    const size_t kind = kinds.of_pair[pair];
    const size_t step = kSteps[before][kind];
    *start = position;
    if (step != kLookCloser) [[likely]] {
      start += step;
      before ^= (before ^ kind) & -static_cast<size_t>(kind != kContinuation);  // a select that stays one
      ++position;
    } else {
      const Decision decision = look_closer(before, {bytes + position, end - position});
      start += decision.starts_word ? 1 : 0;
      before = decision.kind;
      position += decision.bytes;
    }
  }
  *start = end;
  size_ = start - starts_.get();
}

}  // namespace kronika::data
