#include "data/tokenizer/vocabulary.h"

#include <bit>

#include "base/error.h"

namespace kronika::data {
namespace {

constexpr int kPieceFilterBitsPerSlotLog = 4;

/// The top bit stays clear, so that no entry reads as an empty slot.
uint32_t tag_of(uint64_t hash) { return (hash >> 24) % 1024; }

}  // namespace

void Vocabulary::reserve(size_t count) {
  require(count <= kMaxVocabularySize, "the vocabulary has more than {} tokens", kMaxVocabularySize);
  if (2 * count <= slots_.size()) return;
  slots_.assign(std::bit_ceil(2 * count), kEmptySlot);
  entries_.reserve(slots_.size() / 2);
  may_be_prefix_.assign(slots_.size() << kPieceFilterBitsPerSlotLog, false);
  filter_shift_ = 64 - std::countr_zero(may_be_prefix_.size());
  for (size_t index = 0; index < entries_.size(); ++index) enter(index);
}

void Vocabulary::add(std::string token, int32_t id) {
  reserve(entries_.size() + 1);
  entries_.push_back({std::move(token), id});
  enter(entries_.size() - 1);
}

std::optional<int32_t> Vocabulary::find(std::string_view token) const {
  const uint32_t slot = slots_[slot_of(hash_of(token), {}, token)];
  if (slot == kEmptySlot) return std::nullopt;
  return entries_[slot % kMaxVocabularySize].id;
}

uint64_t Vocabulary::hash_of(std::string_view text) {
  uint64_t hash = 0;
  for (const char byte : text) hash = extended(hash, byte);
  return hash;
}

size_t Vocabulary::slot_of(uint64_t hash, std::string_view lead, std::string_view rest) const {
  size_t slot = hash >> filter_shift_ >> kPieceFilterBitsPerSlotLog;
  for (; slots_[slot] != kEmptySlot; slot = (slot + 1) & (slots_.size() - 1)) {
    if (slots_[slot] / kMaxVocabularySize != tag_of(hash)) continue;
    const std::string_view token = entries_[slots_[slot] % kMaxVocabularySize].token;
    if (token.starts_with(lead) && token.substr(lead.size()) == rest) break;
  }
  return slot;
}

void Vocabulary::enter(size_t index) {
  const std::string_view token = entries_[index].token;
  uint64_t hash = 0;
  for (size_t bytes = 1; bytes <= token.size(); ++bytes) {
    hash = extended(hash, token[bytes - 1]);
    if (ends_character(token, bytes)) may_be_prefix_[hash >> filter_shift_] = true;
  }
  uint32_t& slot = slots_[slot_of(hash, {}, token)];
  if (slot != kEmptySlot) entries_[slot % kMaxVocabularySize].replaced = true;
  slot = tag_of(hash) * kMaxVocabularySize + index;
}

}  // namespace kronika::data
