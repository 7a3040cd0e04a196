#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/tokenizer/added_tokens.h"
#include "data/tokenizer/bpe.h"
#include "data/tokenizer/definition.h"

namespace kronika::data {

/// A definition and the tables that are built from it.
struct Tokenizer::Parts {
  explicit Parts(TokenizerDefinition source);

  const AddedTokenFinder& finder(SpecialText special_text) const {
    return special_text == SpecialText::token ? all_added_ : ordinary_added_;
  }

  TokenizerDefinition definition;
  BpeModel model;
  std::vector<std::optional<std::string>> bytes_of_id;  // nothing in a hole

 private:
  AddedTokenFinder all_added_;
  AddedTokenFinder ordinary_added_;
};

}  // namespace kronika::data
