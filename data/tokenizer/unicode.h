#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace kronika::data {

struct Character {
  char32_t code;
  uint32_t bytes;
};

/// Of a text that is not empty. What is not UTF-8 reads as U+FFFD.
Character first_character(std::string_view text);
Character last_character(std::string_view text);
void append_character(char32_t code, std::string& text);
size_t count_characters(std::string_view text);
/// With U+FFFD in place of whatever is not UTF-8.
std::string repaired_utf8(std::string_view bytes);
/// In Unicode's normal form C, where `r` and U+030C are `ř`.
std::string composed(std::string_view text);

/// The classes \p{L}, \p{N}, \s and \w of the regular expressions in Hugging Face's tokenizers.
bool is_letter(char32_t code);
bool is_number(char32_t code);
bool is_white_space(char32_t code);
bool is_word_character(char32_t code);

/// The classes of its normalisers and of BERT's pre-tokenizer. Punctuation includes all of ASCII's symbols, and the
/// controls include format and private-use characters.
bool is_punctuation(char32_t code);
bool is_control(char32_t code);
bool is_chinese(char32_t code);
bool is_mark(char32_t code);
bool is_nonspacing_mark(char32_t code);
bool is_uppercase(char32_t code);
bool is_assigned_by(char32_t code, int unicode_version);

/// A function of characters, tabulated for those of one and two bytes.
template <class Value>
class CharacterTable {
 public:
  explicit CharacterTable(std::function<Value(char32_t)> function) : function_(std::move(function)) {
    for (char32_t code = 0; code < short_.size(); ++code) short_[code] = function_(code);
  }

  Value operator[](char32_t code) const { return code < short_.size() ? short_[code] : function_(code); }

  /// The end of the run of characters with `value` that starts at `position`.
  size_t skip(std::string_view text, size_t position, Value value) const {
    while (position < text.size()) {
      const auto lead = static_cast<uint8_t>(text[position]);
      Character character{lead, 1};
      if (lead >= 0x80) {
        character = lead < 0xE0 && position + 1 < text.size()
                        ? Character{(lead & 31U) << 6 | (text[position + 1] & 63U), 2}
                        : first_character(text.substr(position));
      }
      if ((*this)[character.code] != value) break;
      position += character.bytes;
    }
    return position;
  }

 private:
  std::function<Value(char32_t)> function_;
  std::array<Value, 0x800> short_{};
};

std::string_view without_leading_space(std::string_view text);
std::string_view without_trailing_space(std::string_view text);

}  // namespace kronika::data
