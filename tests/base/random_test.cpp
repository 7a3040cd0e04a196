#include "base/random.h"

#include <gtest/gtest.h>

#include <cmath>
#include <set>
#include <vector>

namespace kronika {

TEST(Random, AShuffleIsAPermutationOfAnySize) {
  for (const uint64_t size : {1, 2, 3, 16, 17, 255, 1000, 4097}) {
    std::set<uint64_t> seen;
    for (uint64_t index = 0; index < size; ++index) seen.insert(Random(size).shuffled(index, size));
    EXPECT_EQ(seen.size(), size);
    EXPECT_EQ(*seen.rbegin(), size - 1);
  }
}

TEST(Random, AShuffleSendsAnIndexAnywhereEquallyOften) {
  constexpr int kSize = 10;
  constexpr int kTrials = 20'000;
  std::vector<int> counts(kSize);
  for (int trial = 0; trial < kTrials; ++trial) ++counts[Random(7).at(trial).shuffled(3, kSize)];
  for (const int count : counts) EXPECT_NEAR(count, 0.1 * kTrials, 5 * std::sqrt(0.09 * kTrials));
}

TEST(Random, NormalValuesHaveTheirMoments) {
  std::vector<float> values(100'001);
  Random(1).fill_normal(values, 2);
  double mean = 0;
  double second = 0;
  double fourth = 0;
  for (const double value : values) {
    mean += value / 1e5;
    second += value * value / 1e5;
    fourth += std::pow(value, 4) / 1e5;
  }
  EXPECT_NEAR(mean, 0, 0.03);
  EXPECT_NEAR(second, 4, 0.1);
  EXPECT_NEAR(fourth, 48, 2.5);
  EXPECT_NE(values.back(), 0);
}

// Stored runs go on with the same data order only while these stay as they are.
TEST(Random, TheStreamIsSplitMix64) {
  EXPECT_EQ(Random(0).bits(), 0xe220a8397b1dcdafULL);
  EXPECT_NE(Random(0).at(1).at(2).bits(), Random(0).at(2).at(1).bits());
}

}  // namespace kronika
