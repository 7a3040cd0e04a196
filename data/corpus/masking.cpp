#include "data/corpus/masking.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace kronika::data {

Masker::Masker(std::vector<int32_t> ordinary_ids, int32_t mask_id, double rate)
    : ordinary_ids_(std::move(ordinary_ids)), mask_id_(mask_id), rate_(rate) {
  require(!ordinary_ids_.empty(), "the vocabulary has only special tokens");
  is_ordinary_.resize(std::ranges::max(ordinary_ids_) + 1);
  for (const int32_t id : ordinary_ids_) is_ordinary_[id] = true;
}

std::vector<MaskedToken> Masker::apply(std::span<int32_t> ids, Random random) const {
  enum class Draw { count, choice, treatment, replacement };
  int64_t left = std::ranges::count_if(ids, [this](int32_t id) { return is_ordinary(id); });
  const auto wanted = static_cast<size_t>(rate_ * static_cast<double>(left) + random.at(Draw::count).uniform());

  std::vector<MaskedToken> targets;
  targets.reserve(wanted);
  const Random choice = random.at(Draw::choice);
  for (int position = 0; position < std::ssize(ids); ++position) {
    int32_t& id = ids[position];
    // Selection sampling: the chance is the targets still wanted over the tokens still left.
    if (!is_ordinary(id) || choice.at(position).below(left--) >= wanted - targets.size()) continue;
    targets.push_back({position, id});
    const uint64_t tenth = random.at(Draw::treatment).at(position).below(10);
    if (tenth < 8) id = mask_id_;
    if (tenth == 8) id = ordinary_ids_[random.at(Draw::replacement).at(position).below(ordinary_ids_.size())];
  }
  return targets;
}

int Masker::max_targets(int length) const { return static_cast<int>(rate_ * (length - 2)) + 1; }

}  // namespace kronika::data
