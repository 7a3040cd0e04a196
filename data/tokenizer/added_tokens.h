#pragma once

#include <array>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "data/tokenizer/definition.h"

namespace kronika::data {

/// What the literal text of a special token, such as "<mask>", stands for.
enum class SpecialText { token, ordinary };

/// Finds added tokens as Hugging Face does: leftmost and longest, in two rounds.
class AddedTokenFinder {
 public:
  using OnText = std::function<void(std::string_view)>;
  using OnToken = std::function<void(int32_t)>;

  AddedTokenFinder(std::span<const AddedToken> tokens, SpecialText special_text);

  /// Reports, in order, the tokens and the stretches of text between them.
  void split(std::string_view text, const OnText& on_text, const OnToken& on_token) const;

 private:
  struct Round {
    std::array<std::vector<AddedToken>, 256> by_first_byte;  // the longest first
    std::string first_bytes;
    bool can_match = false;

    /// The first place from `position` on where a token may start; past the text if there is none.
    size_t next_candidate(std::string_view text, size_t position) const;
  };
  void split(const Round& round, std::string_view text, const OnText& on_text, const OnToken& on_token) const;
  bool is_wanted(const AddedToken& token) const { return !token.special || special_text_ == SpecialText::token; }

  SpecialText special_text_;
  Round raw_;
  Round normalized_;
};

}  // namespace kronika::data
