#include "data/corpus/masking.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace kronika::data {

Masker::Masker(std::vector<int32_t> ordinary_ids, int32_t mask_id, double rate, std::vector<bool> continues_word)
    : ordinary_ids_(std::move(ordinary_ids)),
      mask_id_(mask_id),
      rate_(rate),
      continues_word_(std::move(continues_word)) {
  require(!ordinary_ids_.empty(), "the vocabulary has only special tokens");
  is_ordinary_.resize(std::ranges::max(ordinary_ids_) + 1);
  for (const int32_t id : ordinary_ids_) is_ordinary_[id] = true;
}

std::vector<int> Masker::choose_tokens(std::span<const int32_t> ids, int64_t ordinary, size_t wanted,
                                       Random random) const {
  std::vector<int> chosen;
  chosen.reserve(wanted);
  for (int position = 0; position < std::ssize(ids); ++position) {
    // Selection sampling: the chance is the targets still wanted over the tokens still left.
    if (is_ordinary(ids[position]) && random.at(position).below(ordinary--) < wanted - chosen.size()) {
      chosen.push_back(position);
    }
  }
  return chosen;
}

std::vector<int> Masker::choose_words(std::span<const int32_t> ids, size_t wanted, Random random) const {
  struct Word {
    int first;
    int length;
  };
  std::vector<Word> words;
  for (int position = 0; position < std::ssize(ids); ++position) {
    if (!is_ordinary(ids[position])) continue;
    if (position == 0 || !continues_word_[ids[position]] || !is_ordinary(ids[position - 1])) {
      words.push_back({position, 0});
    }
    ++words.back().length;
  }
  std::vector<int> chosen;
  for (size_t drawn = 0; drawn < words.size() && chosen.size() < wanted; ++drawn) {
    std::swap(words[drawn], words[drawn + random.at(drawn).below(words.size() - drawn)]);
    const auto [first, length] = words[drawn];
    if (chosen.size() + length > wanted) continue;
    for (int position = first; position < first + length; ++position) chosen.push_back(position);
  }
  std::ranges::sort(chosen);
  return chosen;
}

std::vector<MaskedToken> Masker::apply(std::span<int32_t> ids, Random random) const {
  enum class Draw { count, choice, treatment, replacement };
  const int64_t ordinary = std::ranges::count_if(ids, [this](int32_t id) { return is_ordinary(id); });
  const auto wanted = static_cast<size_t>(rate_ * static_cast<double>(ordinary) + random.at(Draw::count).uniform());

  std::vector<MaskedToken> targets;
  targets.reserve(wanted);
  const Random choice = random.at(Draw::choice);
  for (const int position :
       continues_word_.empty() ? choose_tokens(ids, ordinary, wanted, choice) : choose_words(ids, wanted, choice)) {
    int32_t& id = ids[position];
    targets.push_back({position, id});
    const uint64_t tenth = random.at(Draw::treatment).at(position).below(10);
    if (tenth < 8) id = mask_id_;
    if (tenth == 8) id = ordinary_ids_[random.at(Draw::replacement).at(position).below(ordinary_ids_.size())];
  }
  return targets;
}

int Masker::max_targets(int length) const { return static_cast<int>(rate_ * (length - 2)) + 1; }

}  // namespace kronika::data
