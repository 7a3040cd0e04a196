#include "data/tokenizer/added_tokens.h"

#include <algorithm>

#include "data/tokenizer/unicode.h"

namespace kronika::data {
namespace {

bool touches_word(std::string_view before, std::string_view after) {
  return (!before.empty() && is_word_character(last_character(before).code)) ||
         (!after.empty() && is_word_character(first_character(after).code));
}

}  // namespace

AddedTokenFinder::AddedTokenFinder(std::vector<AddedToken> tokens, SpecialText special_text)
    : special_text_(special_text) {
  std::ranges::stable_sort(tokens, std::greater(), [](const AddedToken& token) { return token.content.size(); });
  for (AddedToken& token : tokens) {
    can_match_ |= is_wanted(token);
    auto& rivals = by_first_byte_[static_cast<uint8_t>(token.content.front())];
    if (rivals.empty()) first_bytes_ += token.content.front();
    rivals.push_back(std::move(token));
  }
}

void AddedTokenFinder::split(std::string_view text, const OnText& on_text, const OnToken& on_token) const {
  size_t reported = 0;
  for (size_t position = next_candidate(text, 0); position < text.size(); position = next_candidate(text, position)) {
    const auto& rivals = by_first_byte_[static_cast<uint8_t>(text[position])];
    const std::string_view rest = text.substr(position);
    const auto token = std::ranges::find_if(rivals, [&](const auto& rival) { return rest.starts_with(rival.content); });
    if (token == rivals.end()) {
      ++position;
      continue;
    }
    const std::string_view before = text.substr(0, position);
    position += token->content.size();
    const std::string_view after = text.substr(position);
    if (!is_wanted(*token) || (token->single_word && touches_word(before, after))) continue;

    std::string_view stretch = before.substr(std::min(reported, before.size()));
    if (token->lstrip) stretch = without_trailing_space(stretch);
    if (!stretch.empty()) on_text(stretch);
    const size_t begin = stretch.data() + stretch.size() - text.data();
    reported = text.size() - (token->rstrip ? without_leading_space(after) : after).size();
    on_token(token->id, text.substr(begin, reported - begin));
  }
  if (reported < text.size()) on_text(text.substr(reported));
}

size_t AddedTokenFinder::next_candidate(std::string_view text, size_t position) const {
  if (!can_match_) return text.size();
  if (first_bytes_.size() == 1) return text.find(first_bytes_.front(), position);
  while (position < text.size() && by_first_byte_[static_cast<uint8_t>(text[position])].empty()) ++position;
  return position;
}

}  // namespace kronika::data
