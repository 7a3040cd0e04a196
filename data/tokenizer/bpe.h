#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "data/tokenizer/definition.h"

namespace kronika::data {

/// Byte-level BPE within one word: of the neighbours that can merge, the earliest merge goes first, leftmost first.
class BpeModel {
 public:
  /// A byte that has no token becomes `unknown`.
  BpeModel(const BpeDefinition& definition, int32_t unknown);

  /// Fills the start of `ids`, which has room for an id per byte, and returns how many there are.
  size_t encode(std::string_view word, std::span<int32_t> ids) const;
  /// How many of the bytes that UTF-8 text can hold have no token.
  int missing_bytes() const { return missing_bytes_; }

 private:
  size_t slot_of(uint64_t pair) const;
  uint32_t rank_of(int32_t left, int32_t right) const;
  size_t merge_by_scanning(std::string_view word, std::span<int32_t> ids) const;
  size_t merge_by_queue(std::span<int32_t> ids) const;

  std::array<int32_t, 256> id_of_byte_{};
  int missing_bytes_ = 0;
  std::vector<uint64_t> slots_;  // a hash table of (left id, right id, rank), packed
  int hash_shift_ = 0;
  std::vector<bool> may_merge_;          // by a pair's hash; it stays in the processor's cache, which the slots do not
  std::vector<uint32_t> rank_of_bytes_;  // [left byte, right byte]
  std::vector<int32_t> merged_id_;       // by rank
};

}  // namespace kronika::data
