#include "data/tokenizer/byte_alphabet.h"

#include <array>

#include "data/tokenizer/unicode.h"

namespace kronika::data {
namespace {

/// The visible characters of Latin-1 stand for their own byte; the other 68 bytes take U+0100 onwards, in order.
struct Alphabet {
  std::array<char32_t, 256> character_of{};
  std::array<int, 256 + 68> byte_of{};

  constexpr Alphabet() {
    byte_of.fill(-1);
    char32_t spare = 256;
    for (int byte = 0; byte < 256; ++byte) {
      const bool visible = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
      character_of[byte] = visible ? byte : spare++;
      byte_of[character_of[byte]] = byte;
    }
  }
};
constexpr Alphabet kAlphabet;

}  // namespace

std::string spell_bytes(std::string_view bytes) {
  std::string spelling;
  for (const unsigned char byte : bytes) append_character(kAlphabet.character_of[byte], spelling);
  return spelling;
}

std::string bytes_of_spelling(std::string_view spelling) {
  std::string bytes;
  for (std::string_view rest = spelling; !rest.empty();) {
    const Character character = first_character(rest);
    if (character.code >= kAlphabet.byte_of.size() || kAlphabet.byte_of[character.code] < 0) {
      return std::string(spelling);
    }
    bytes += static_cast<char>(kAlphabet.byte_of[character.code]);
    rest.remove_prefix(character.bytes);
  }
  return bytes;
}

}  // namespace kronika::data
