#include "data/tokenizer/unicode.h"

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>

#include "base/error.h"

namespace kronika::data {
namespace {

/// Hugging Face's tables are of these versions of Unicode, so the later characters that ICU knows must not count.
constexpr int kExpressionVersion = 16;
constexpr int kMarkVersion = 9;
constexpr int kBertVersion = 8;

/// The categories that matter here and have changed since, as they were up to `version`.
struct FormerCategory {
  char32_t code;
  int version;
  uint32_t category;
};
constexpr std::array<FormerCategory, 9> kFormerCategories{{{0x166D, 11, U_GC_PO_MASK},
                                                           {0x1734, 13, U_GC_MN_MASK},
                                                           {0x1885, 8, U_GC_LO_MASK},
                                                           {0x1886, 8, U_GC_LO_MASK},
                                                           {0x1CF2, 11, U_GC_MC_MASK},
                                                           {0x1CF3, 11, U_GC_MC_MASK},
                                                           {0xA9BD, 11, U_GC_MC_MASK},
                                                           {0x111C9, 10, U_GC_PO_MASK},
                                                           {0x1171E, 15, U_GC_MN_MASK}}};

bool has_category(char32_t code, uint32_t categories, int version = kExpressionVersion) {
  for (const FormerCategory& former : kFormerCategories) {
    if (version <= former.version && code == former.code) return (former.category & categories) != 0;
  }
  return (U_GET_GC_MASK(static_cast<UChar32>(code)) & categories) != 0 && is_assigned_by(code, version);
}

}  // namespace

Character first_character(std::string_view text) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  const auto size = static_cast<int32_t>(std::min<size_t>(text.size(), U8_MAX_LENGTH));
  int32_t end = 0;
  UChar32 code = 0;
  U8_NEXT_OR_FFFD(bytes, end, size, code);  // NOLINT(bugprone-inc-dec-in-conditions): ICU's macro
  return {static_cast<char32_t>(code), static_cast<uint32_t>(end)};
}

Character last_character(std::string_view text) {
  size_t begin = text.size() - 1;
  while (begin > 0 && U8_IS_TRAIL(text[begin])) --begin;
  return {first_character(text.substr(begin)).code, static_cast<uint32_t>(text.size() - begin)};
}

void append_character(char32_t code, std::string& text) {
  std::array<char, U8_MAX_LENGTH> bytes{};
  size_t size = 0;
  U8_APPEND_UNSAFE(bytes, size, code);
  text.append(bytes.data(), size);
}

size_t count_characters(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return !U8_IS_TRAIL(byte); });
}

std::string repaired_utf8(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const Character character = first_character(bytes);
    append_character(character.code, text);
    bytes.remove_prefix(character.bytes);
  }
  return text;
}

std::string composed(std::string_view text) {
  std::string result;
  icu::StringByteSink<std::string> sink(&result);
  UErrorCode status = U_ZERO_ERROR;
  if (const auto* form = icu::Normalizer2::getNFCInstance(status)) form->normalizeUTF8(0, text, sink, nullptr, status);
  require(U_SUCCESS(status) != 0, "ICU cannot normalise text: {}", u_errorName(status));
  return result;
}

bool is_letter(char32_t code) { return has_category(code, U_GC_L_MASK); }
bool is_number(char32_t code) { return has_category(code, U_GC_N_MASK); }
bool is_white_space(char32_t code) { return u_isUWhiteSpace(static_cast<UChar32>(code)) != 0; }

bool is_word_character(char32_t code) {
  const auto has = [code](UProperty property) {
    return u_hasBinaryProperty(static_cast<UChar32>(code), property) != 0;
  };
  return has_category(code, U_GC_M_MASK | U_GC_ND_MASK | U_GC_PC_MASK) || has(UCHAR_JOIN_CONTROL) ||
         (has(UCHAR_ALPHABETIC) && is_assigned_by(code, kExpressionVersion));
}

bool is_punctuation(char32_t code) {
  return has_category(code, code < 0x80 ? U_GC_P_MASK | U_GC_S_MASK : U_GC_P_MASK, kBertVersion);
}

bool is_control(char32_t code) { return has_category(code, U_GC_CC_MASK | U_GC_CF_MASK | U_GC_CO_MASK, kBertVersion); }
bool is_mark(char32_t code) { return has_category(code, U_GC_M_MASK, kMarkVersion); }
bool is_nonspacing_mark(char32_t code) { return has_category(code, U_GC_MN_MASK, kBertVersion); }
bool is_uppercase(char32_t code) { return has_category(code, U_GC_LU_MASK); }

bool is_chinese(char32_t code) {
  constexpr std::array<std::array<char32_t, 2>, 7> kRanges{{{0x3400, 0x4DBF},
                                                            {0x4E00, 0x9FFF},
                                                            {0xF900, 0xFAFF},
                                                            {0x20000, 0x2A6DF},
                                                            {0x2A700, 0x2B81F},
                                                            {0x2B920, 0x2CEAF},
                                                            {0x2F800, 0x2FA1F}}};
  return std::ranges::any_of(kRanges, [code](const auto& range) { return code >= range[0] && code <= range[1]; });
}

bool is_assigned_by(char32_t code, int unicode_version) {
  UVersionInfo age;
  u_charAge(static_cast<UChar32>(code), age);
  return age[0] <= unicode_version;
}

std::string_view without_leading_space(std::string_view text) {
  while (!text.empty() && is_white_space(first_character(text).code)) text.remove_prefix(first_character(text).bytes);
  return text;
}

std::string_view without_trailing_space(std::string_view text) {
  while (!text.empty() && is_white_space(last_character(text).code)) text.remove_suffix(last_character(text).bytes);
  return text;
}

}  // namespace kronika::data
