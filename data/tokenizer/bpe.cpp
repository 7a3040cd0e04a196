#include "data/tokenizer/bpe.h"

#include <algorithm>
#include <bit>
#include <queue>

#include "base/error.h"
#include "data/tokenizer/byte_alphabet.h"
#include "data/tokenizer/unicode.h"

namespace kronika::data {
namespace {

constexpr int kIdBits = std::countr_zero(static_cast<uint32_t>(kMaxVocabularySize));
constexpr int kRankBits = 64 - 2 * kIdBits;
constexpr uint32_t kNoRank = (1U << kRankBits) - 1;
constexpr uint64_t kEmptySlot = ~uint64_t{0};  // reads as kNoRank

constexpr int kFilterBitsPerSlotLog = 2;

constexpr int32_t kAbsorbed = -1;

constexpr int kPlaceBits = 5;
constexpr size_t kLongestScannedWord = 1 << kPlaceBits;

uint64_t pair_of(int32_t left, int32_t right) { return static_cast<uint64_t>(left) << kIdBits | right; }
uint64_t hash_of_pair(uint64_t pair) { return pair * 0x9e3779b97f4a7c15ULL; }

}  // namespace

BpeModel::BpeModel(const ModelDefinition& definition, int32_t unknown) : definition_(definition), unknown_(unknown) {
  for (int byte = 0; byte < 256 && definition.kind == ModelKind::byte_bpe; ++byte) {
    const std::optional<int32_t> found =
        definition.vocabulary.find(spell_bytes(std::string(1, static_cast<char>(byte))));
    id_of_byte_[byte] = found.value_or(unknown);
    const bool occurs_in_utf8 = byte < 0xF5 && byte != 0xC0 && byte != 0xC1;
    if (!found && occurs_in_utf8) ++missing_bytes_;
  }

  require(definition.merges.size() < kNoRank, "there are more than {} merges", kNoRank - 1);
  slots_.assign(std::bit_ceil(2 * definition.merges.size() + 2), kEmptySlot);
  hash_shift_ = 64 - std::countr_zero(slots_.size());
  may_merge_.resize(slots_.size() << kFilterBitsPerSlotLog);
  for (const auto& merge : definition.merges) {
    const auto id_of = [&](std::string_view token) {
      if (const std::optional<int32_t> found = definition.vocabulary.find(token)) return *found;
      throw Error("merge {} needs the token {:?}, which is not in the vocabulary", merged_id_.size() + 1, token);
    };
    const uint64_t pair = pair_of(id_of(merge.first), id_of(merge.second));
    slots_[slot_of(pair)] = pair << kRankBits | merged_id_.size();
    may_merge_[hash_of_pair(pair) >> (hash_shift_ - kFilterBitsPerSlotLog)] = true;
    merged_id_.push_back(id_of(merge.first + merge.second));
  }
  for (const int32_t left : id_of_byte_) {
    for (const int32_t right : id_of_byte_) rank_of_bytes_.push_back(rank_of(left, right));
  }
}

size_t BpeModel::slot_of(uint64_t pair) const {
  size_t slot = hash_of_pair(pair) >> hash_shift_;
  // The minimum is zero at the pair or at an empty slot, which makes one predictable branch of two that are not.
  while (std::min(slots_[slot] >> kRankBits ^ pair, ~slots_[slot]) != 0) slot = (slot + 1) & (slots_.size() - 1);
  return slot;
}

uint32_t BpeModel::rank_of(int32_t left, int32_t right) const {
  const uint64_t pair = pair_of(left, right);
  if (!may_merge_[hash_of_pair(pair) >> (hash_shift_ - kFilterBitsPerSlotLog)]) return kNoRank;
  const uint32_t rank = slots_[slot_of(pair)] & kNoRank;
  if (rank != kNoRank) __builtin_prefetch(&merged_id_[rank]);
  return rank;
}

size_t BpeModel::encode(std::string_view word, std::span<int32_t> ids, std::span<uint32_t> ends) const {
  ids = ids.first(word.size());
  if (definition_.kind == ModelKind::byte_bpe) {
    std::ranges::transform(word, ids.begin(), [this](unsigned char byte) { return id_of_byte_[byte]; });
    if (ends.empty() && word.size() <= kLongestScannedWord) return word.size() < 2 ? 1 : merge_by_scanning(word, ids);
  } else {
    look_up_characters(word, ids);
  }
  merge_by_queue(ids);
  size_t count = 0;
  for (size_t place = 0; place < ids.size(); ++place) {
    if (ids[place] != kAbsorbed) ids[count++] = ids[place];
    if (!ends.empty()) ends[count - 1] = place + 1;
  }
  return count;
}

/// Each id goes to the place of its character's first byte.
void BpeModel::look_up_characters(std::string_view word, std::span<int32_t> ids) const {
  std::ranges::fill(ids, kAbsorbed);
  bool after_unknown = false;
  for (size_t place = 0, bytes = 0; place < word.size(); place += bytes) {
    bytes = first_character(word.substr(place)).bytes;
    const std::optional<int32_t> id = definition_.vocabulary.find(word.substr(place, bytes));
    if (id || !after_unknown || !definition_.fuse_unknown) ids[place] = id.value_or(unknown_);
    after_unknown = !id;
  }
}

/// Quadratic, and the fastest for words of ordinary length.
size_t BpeModel::merge_by_scanning(std::string_view word, std::span<int32_t> ids) const {
  constexpr uint32_t kNone = kNoRank << kPlaceBits;
  const size_t pairs = ids.size() - 1;
  std::array<uint32_t, kLongestScannedWord> candidates;  // (rank, place) of the pair that starts at each place
  for (size_t place = 0; place < pairs; ++place) {
    const size_t bytes = static_cast<uint8_t>(word[place]) << 8 | static_cast<uint8_t>(word[place + 1]);
    candidates[place] = rank_of_bytes_[bytes] << kPlaceBits | place;
  }
  uint64_t alive = (uint64_t{1} << ids.size()) - 1;
  while (true) {
    uint32_t best = kNone;
    for (size_t place = 0; place < pairs; ++place) best = std::min(best, candidates[place]);
    if (best == kNone) break;

    const uint32_t place = best % kLongestScannedWord;
    const uint64_t this_and_earlier = (uint64_t{2} << place) - 1;
    const int absorbed = std::countr_zero(alive & ~this_and_earlier);
    alive ^= uint64_t{1} << absorbed;
    ids[place] = merged_id_[best >> kPlaceBits];
    candidates[place] = candidates[absorbed] = kNone;
    if (const uint64_t later = alive & ~this_and_earlier; later != 0) {
      candidates[place] = rank_of(ids[place], ids[std::countr_zero(later)]) << kPlaceBits | place;
    }
    if (place > 0) {
      const uint32_t previous = std::bit_width(alive & this_and_earlier >> 1) - 1;
      candidates[previous] = rank_of(ids[previous], ids[place]) << kPlaceBits | previous;
    }
  }
  size_t count = 0;
  for (; alive != 0; alive &= alive - 1) ids[count++] = ids[std::countr_zero(alive)];
  return count;
}

/// Leaves each token in the place where it starts.
void BpeModel::merge_by_queue(std::span<int32_t> ids) const {
  const auto size = static_cast<int32_t>(ids.size());
  std::vector<int32_t> next(size, size);
  std::vector<int32_t> previous(size, -1);
  for (int32_t place = 1, last = 0; place < size; ++place) {
    if (ids[place] == kAbsorbed) continue;
    next[last] = place;
    previous[place] = std::exchange(last, place);
  }
  const auto rank_at = [&](int32_t place) {
    return place < 0 || ids[place] == kAbsorbed || next[place] == size ? kNoRank
                                                                       : rank_of(ids[place], ids[next[place]]);
  };
  std::priority_queue<uint64_t, std::vector<uint64_t>, std::greater<>> queue;  // of (rank, place)
  const auto offer = [&](int32_t place) {
    if (const uint64_t rank = rank_at(place); rank != kNoRank) queue.push(rank << 32 | place);
  };

  for (int32_t place = 0; place < size; ++place) offer(place);
  while (!queue.empty()) {
    const auto rank = static_cast<uint32_t>(queue.top() >> 32);
    const auto place = static_cast<int32_t>(queue.top());
    queue.pop();
    if (rank_at(place) != rank) continue;
    ids[place] = merged_id_[rank];
    ids[next[place]] = kAbsorbed;
    next[place] = next[next[place]];
    if (next[place] < size) previous[next[place]] = place;
    offer(previous[place]);
    offer(place);
  }
}

}  // namespace kronika::data
