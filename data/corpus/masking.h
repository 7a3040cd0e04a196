#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/random.h"

namespace kronika::data {

struct MaskedToken {
  int position = 0;
  int32_t original = 0;
};

/// Chooses a share of a sample's ordinary tokens as targets. Of those, 80% become the mask token, 10% a random ordinary
/// token, and 10% stay. Every token has the same chance, but the count is the expected one, rounded up or down at
/// random, so that batches have nearly one shape.
///
/// Given `continues_word` (by id), it chooses whole words instead: in random order, each that still fits that count.
class Masker {
 public:
  Masker(std::vector<int32_t> ordinary_ids, int32_t mask_id, double rate, std::vector<bool> continues_word = {});

  /// Changes `ids`, and returns the targets by rising position.
  std::vector<MaskedToken> apply(std::span<int32_t> ids, Random random) const;
  /// Of a sample with `length` tokens, its begin and end among them.
  int max_targets(int length) const;

 private:
  bool is_ordinary(int32_t id) const { return id < std::ssize(is_ordinary_) && is_ordinary_[id]; }
  /// Each returns rising positions.
  std::vector<int> choose_tokens(std::span<const int32_t> ids, int64_t ordinary, size_t wanted, Random random) const;
  std::vector<int> choose_words(std::span<const int32_t> ids, size_t wanted, Random random) const;

  std::vector<int32_t> ordinary_ids_;
  std::vector<bool> is_ordinary_;
  int32_t mask_id_;
  double rate_;
  std::vector<bool> continues_word_;
};

}  // namespace kronika::data
