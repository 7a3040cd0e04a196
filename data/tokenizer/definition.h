#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "data/tokenizer/tokenizer.h"

namespace kronika::data {

/// Ids are below this.
constexpr int32_t kMaxVocabularySize = 1 << 21;

/// A token that is found in the text before the text is split into words. The switches are Hugging Face's.
struct AddedToken {
  std::string content;
  int32_t id = 0;
  bool special = true;
  bool lstrip = false;       // takes the white space before it
  bool rstrip = false;       // takes the white space after it
  bool single_word = false;  // not within a word
  bool normalized = false;   // looked for only in what the others leave
};

/// Tokens are spelled in the byte alphabet. Ids may be shared, and may leave holes.
struct BpeDefinition {
  std::map<std::string, int32_t> vocabulary;
  std::vector<std::pair<std::string, std::string>> merges;  // the first is applied first
};

/// What a tokenizer's files say, whichever form they have.
struct TokenizerDefinition {
  BpeDefinition model;
  std::vector<AddedToken> added_tokens;  // those of `special` among them
  SpecialTokens special;
  bool add_prefix_space = false;
};

}  // namespace kronika::data
