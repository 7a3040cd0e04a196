#pragma once

#include <string_view>

namespace kronika::data {

/// What a word before a full stop can be, in Czech, German, Latvian, Estonian or English.
enum class Stem {
  word,
  title,          // leads up to a name, and never ends a sentence: Dr, Frant, sv
  abbreviation,   // may end one: J, str, bzw
  closing,        // often ends one: atd, usw, Kč
  before_number,  // is also an ordinary word: No, Art
  ordinal,        // 10, XIV
};

Stem classify_stem(std::string_view word);
/// A function word with a capital, which hardly comes anywhere but first in a sentence.
bool opens_sentences(std::string_view word);

}  // namespace kronika::data
