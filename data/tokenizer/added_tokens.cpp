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

AddedTokenFinder::AddedTokenFinder(std::span<const AddedToken> tokens, SpecialText special_text)
    : special_text_(special_text) {
  for (const AddedToken& token : tokens) {
    Round& round = token.normalized ? normalized_ : raw_;
    auto& rivals = round.by_first_byte[static_cast<uint8_t>(token.content.front())];
    const auto is_longer = [&](const AddedToken& rival) { return rival.content.size() > token.content.size(); };
    rivals.insert(std::ranges::partition_point(rivals, is_longer), token);
    round.can_match |= is_wanted(token);
    if (round.first_bytes.find(token.content.front()) == std::string::npos) round.first_bytes += token.content.front();
  }
}

void AddedTokenFinder::split(std::string_view text, const OnText& on_text, const OnToken& on_token) const {
  split(raw_, text, [&](std::string_view stretch) { split(normalized_, stretch, on_text, on_token); }, on_token);
}

void AddedTokenFinder::split(const Round& round, std::string_view text, const OnText& on_text,
                             const OnToken& on_token) const {
  size_t reported = 0;
  for (size_t position = round.next_candidate(text, 0); position < text.size();
       position = round.next_candidate(text, position)) {
    const auto& rivals = round.by_first_byte[static_cast<uint8_t>(text[position])];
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
    on_token(token->id);
    reported = text.size() - (token->rstrip ? without_leading_space(after) : after).size();
  }
  if (reported < text.size()) on_text(text.substr(reported));
}

size_t AddedTokenFinder::Round::next_candidate(std::string_view text, size_t position) const {
  if (!can_match) return text.size();
  if (first_bytes.size() == 1) return text.find(first_bytes.front(), position);
  while (position < text.size() && by_first_byte[static_cast<uint8_t>(text[position])].empty()) ++position;
  return position;
}

}  // namespace kronika::data
