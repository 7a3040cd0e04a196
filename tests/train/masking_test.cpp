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

}  // namespace kronika::data
