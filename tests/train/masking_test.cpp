#include "data/corpus/masking.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

namespace kronika::data {

TEST(Masking, TakesFifteenPercentEvenlyAndTreatsThemEightyTenTen) {
  constexpr int32_t kMask = 4;
  constexpr int kTrials = 20'000;
  std::vector<int32_t> ordinary;  // with holes, as some published vocabularies have
  for (int32_t id = 10; id < 3000; id += 3) ordinary.push_back(id);
  const Masker masker(ordinary, kMask, 0.15);
  const std::vector<int32_t> sample{0, 10, 13, 16, 3, 19, 22, 25, 28, 31, 34, 37, 2};

  std::vector<double> chosen(sample.size());
  double targets = 0;
  double masked = 0;
  double kept = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::vector<int32_t> ids = sample;
    const auto found = masker.apply(ids, Random(trial));
    ASSERT_LE(found.size(), masker.max_targets(static_cast<int>(sample.size())));
    for (const auto [position, original] : found) {
      ASSERT_EQ(original, sample[position]);
      ASSERT_TRUE(ids[position] == kMask || std::ranges::binary_search(ordinary, ids[position]));
      ++chosen[position];
      ++targets;
      masked += ids[position] == kMask ? 1 : 0;
      kept += ids[position] == original ? 1 : 0;
      ids[position] = original;
    }
    ASSERT_EQ(ids, sample);
  }
  for (size_t position = 0; position < sample.size(); ++position) {
    EXPECT_NEAR(chosen[position] / kTrials, sample[position] < 10 ? 0 : 0.15, sample[position] < 10 ? 0 : 0.012);
  }
  EXPECT_NEAR(masked / targets, 0.8, 0.012);
  EXPECT_NEAR(kept / targets, 0.1, 0.01);
}

TEST(Masking, TakesWholeWordsAtNearlyTheSameRate) {
  constexpr int kTrials = 2000;
  const std::vector<bool> continues_word{false, false, false, false, false, false, true};
  const Masker masker({5, 6}, 4, 0.15, continues_word);
  std::vector<int32_t> sample{0, 6};  // it begins within a word
  for (int word = 0; word < 40; ++word) {
    sample.push_back(5);
    sample.insert(sample.end(), word % 3, 6);
  }
  sample.push_back(2);

  double targets = 0;
  std::vector<bool> ever_chosen(sample.size());
  for (int trial = 0; trial < kTrials; ++trial) {
    std::vector<int32_t> ids = sample;
    std::vector<bool> chosen(sample.size());
    for (const MaskedToken& target : masker.apply(ids, Random(trial))) {
      chosen[target.position] = ever_chosen[target.position] = true;
    }
    for (size_t position = 2; position < sample.size(); ++position) {
      ASSERT_TRUE(sample[position] != 6 || chosen[position] == chosen[position - 1]);
    }
    const int64_t count = std::count(chosen.begin(), chosen.end(), true);
    ASSERT_LE(count, masker.max_targets(static_cast<int>(sample.size())));
    targets += static_cast<double>(count);
  }
  EXPECT_NEAR(targets / kTrials / static_cast<double>(sample.size() - 2), 0.15, 0.002);
  EXPECT_EQ(std::count(ever_chosen.begin(), ever_chosen.end(), true), sample.size() - 2);
}

}  // namespace kronika::data
