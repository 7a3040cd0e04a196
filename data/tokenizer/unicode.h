#pragma once

#include <cstdint>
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
/// With U+FFFD in place of whatever is not UTF-8.
std::string repaired_utf8(std::string_view bytes);

/// The classes \p{L}, \p{N}, \s and \w of the regular expressions in Hugging Face's tokenizers.
bool is_letter(char32_t code);
bool is_number(char32_t code);
bool is_white_space(char32_t code);
bool is_word_character(char32_t code);

std::string_view without_leading_space(std::string_view text);
std::string_view without_trailing_space(std::string_view text);

}  // namespace kronika::data
