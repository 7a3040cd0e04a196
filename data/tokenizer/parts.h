#pragma once

#include <memory>
#include <string>
#include <vector>

#include "data/tokenizer/added_tokens.h"
#include "data/tokenizer/definition.h"
#include "data/tokenizer/normalizer.h"
#include "data/tokenizer/word_model.h"

namespace kronika::data {

/// The stages that depend on what a special token's text stands for.
struct TextReading {
  AddedTokenFinder in_raw_text;
  AddedTokenFinder in_normalized_text;
  std::shared_ptr<const WordModel> model;
};

/// A definition and the tables that are built from it, which refer to it.
struct Tokenizer::Parts {
  struct Token {
    const std::string* text = nullptr;  // null in a hole
    bool added = false;
    bool special = false;
  };

  explicit Parts(TokenizerDefinition source);
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;

  const TextReading& reading(SpecialText special_text) const { return readings_[static_cast<size_t>(special_text)]; }

  TokenizerDefinition definition;
  Normalizer normalizer;
  std::vector<Token> tokens;  // by id
  int missing_bytes = 0;      // see BpeModel

 private:
  void list_tokens();
  std::shared_ptr<const WordModel> make_model(SpecialText special_text);

  std::vector<TextReading> readings_;
};

}  // namespace kronika::data
