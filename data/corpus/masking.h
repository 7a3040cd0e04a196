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
class Masker {
 public:
  Masker(std::vector<int32_t> ordinary_ids, int32_t mask_id, double rate);

  /// Changes `ids`, and returns the targets by rising position.
  std::vector<MaskedToken> apply(std::span<int32_t> ids, Random random) const;
  /// Of a sample with `length` tokens, its begin and end among them.
  int max_targets(int length) const;

 private:
  bool is_ordinary(int32_t id) const { return id < std::ssize(is_ordinary_) && is_ordinary_[id]; }

  std::vector<int32_t> ordinary_ids_;
  std::vector<bool> is_ordinary_;
  int32_t mask_id_;
  double rate_;
};

}  // namespace kronika::data
