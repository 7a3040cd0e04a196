#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/random.h"

namespace kronika::data {

class Tokenizer;

struct SegmentPair {
  std::vector<int32_t> ids;  // begin, the first segment, end, the second segment, end
  int second_start = 0;
  bool is_random = false;  // else the second segment follows the first
};

/// Makes the pairs of next-sentence prediction. A sample is cut in two: between sentences if it has several, else
/// between words. Half of the time, the second part gives way to as much text from another sample.
class PairMaker {
 public:
  static constexpr int kShortestLength = 5;

  /// No pair has more than `length` tokens, so a full sample gives up its last one for the end token in the middle.
  PairMaker(const Tokenizer& tokenizer, int length);

  /// Both samples have their begin and end tokens.
  SegmentPair make(std::span<const int32_t> sample, std::span<const int32_t> other, Random random) const;

 private:
  /// A place from 1 to `last` where a segment can start; 0 if there is none.
  size_t choose_start(std::span<const int32_t> text, size_t last, Random random) const;

  std::vector<bool> continues_word_;
  std::vector<bool> ends_sentence_;
  size_t room_;  // for both segments
};

}  // namespace kronika::data
