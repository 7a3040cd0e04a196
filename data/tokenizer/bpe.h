#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "data/tokenizer/word_model.h"

namespace kronika::data {

/// BPE of bytes or of characters: of the neighbours that can merge, the earliest merge goes first, leftmost first.
class BpeModel : public WordModel {
 public:
  /// Refers to `definition`. A byte or character that has no token becomes `unknown`.
  BpeModel(const ModelDefinition& definition, int32_t unknown);

  size_t encode(std::string_view word, std::span<int32_t> ids, std::span<uint32_t> ends) const override;
  /// How many of the bytes that UTF-8 text can hold have no token.
  int missing_bytes() const { return missing_bytes_; }

 private:
  size_t slot_of(uint64_t pair) const;
  uint32_t rank_of(int32_t left, int32_t right) const;
  size_t merge_by_scanning(std::string_view word, std::span<int32_t> ids) const;
  void merge_by_queue(std::span<int32_t> ids) const;
  void look_up_characters(std::string_view word, std::span<int32_t> ids) const;

  const ModelDefinition& definition_;
  int32_t unknown_;
  std::array<int32_t, 256> id_of_byte_{};
  int missing_bytes_ = 0;
  std::vector<uint64_t> slots_;  // a hash table of (left id, right id, rank), packed
  int hash_shift_ = 0;
  std::vector<bool> may_merge_;          // by a pair's hash; it stays in the processor's cache, which the slots do not
  std::vector<uint32_t> rank_of_bytes_;  // [left byte, right byte]
  std::vector<int32_t> merged_id_;       // by rank
};

}  // namespace kronika::data
