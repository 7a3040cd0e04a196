#pragma once

#include <array>
#include <functional>
#include <string_view>
#include <vector>

#include "data/tokenizer/definition.h"

namespace kronika::data {

/// What the literal text of a special token, such as "<mask>", stands for.
enum class SpecialText { token, ordinary };

/// Finds added tokens as Hugging Face does: leftmost and longest.
class AddedTokenFinder {
 public:
  using OnText = std::function<void(std::string_view)>;
  /// Gets the token's text with the white space that it takes.
  using OnToken = std::function<void(int32_t, std::string_view)>;

  AddedTokenFinder(std::vector<AddedToken> tokens, SpecialText special_text);

  /// Reports, in order, the tokens and the stretches of text between them.
  void split(std::string_view text, const OnText& on_text, const OnToken& on_token) const;

 private:
  /// The first place from `position` on where a token may start; past the text if there is none.
  size_t next_candidate(std::string_view text, size_t position) const;
  bool is_wanted(const AddedToken& token) const { return !token.special || special_text_ == SpecialText::token; }

  SpecialText special_text_;
  std::array<std::vector<AddedToken>, 256> by_first_byte_;  // the longest first
  std::string first_bytes_;
  bool can_match_ = false;
};

}  // namespace kronika::data
