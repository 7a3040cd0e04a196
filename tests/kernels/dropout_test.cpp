// The dropout mask against independent coin tosses. Bounds are in standard deviations of such tosses.
#include <gtest/gtest.h>

#include <algorithm>
#include <bitset>
#include <cmath>

#include "kernels/dropout.h"

namespace kronika::testing {
namespace {

constexpr int kMaskSide = 512;
constexpr int kMaskElements = kMaskSide * kMaskSide;
constexpr double kDeviations = 4.5;              // one count passes this once in 150,000
constexpr double kDeviationsAmongManyPairs = 7;  // small counts have longer tails, and there are 130,816 pairs

using MaskRow = std::bitset<kMaskSide>;
using Mask = std::vector<MaskRow>;  // set where dropped

Mask draw_mask(float rate, uint32_t site = 0, uint32_t head = 0, bool transpose = false) {
  const uint32_t threshold = kernels::Dropout{.rate = rate}.threshold();
  Mask mask(kMaskSide);
  for (int row = 0; row < kMaskSide; ++row) {
    const uint32_t row_key = kernels::dropout_row_key(static_cast<uint32_t>(Random(7).at(row).bits()), site, head);
    for (int column = 0; column < kMaskSide; ++column) {
      const bool dropped = !kernels::dropout_keeps(row_key, kernels::dropout_column_key(column), threshold);
      (transpose ? mask[column][row] : mask[row][column]) = dropped;
    }
  }
  return mask;
}

double deviations(size_t hits, double tosses, double chance) {
  return (static_cast<double>(hits) - tosses * chance) / std::sqrt(tosses * chance * (1 - chance));
}

/// Whole rows or columns behave as tosses do if their squared deviations average 1.
void expect_usual_spread(const std::vector<double>& values) {
  double mean_square = 0;
  for (const double value : values) mean_square += value * value / static_cast<double>(values.size());
  EXPECT_NEAR(mean_square, 1, kDeviations * std::sqrt(2.0 / kMaskSide));
}

class DropoutMask : public ::testing::TestWithParam<float> {
 protected:
  const float rate_ = GetParam();
  const double both_ = rate_ * rate_;
};

TEST_P(DropoutMask, DropsAtItsRateInAllAndInEachRowAndColumn) {
  for (const bool transpose : {false, true}) {
    size_t total = 0;
    std::vector<double> lines;
    for (const MaskRow& line : draw_mask(rate_, 0, 0, transpose)) {
      total += line.count();
      lines.push_back(deviations(line.count(), kMaskSide, rate_));
    }
    EXPECT_NEAR(deviations(total, kMaskElements, rate_), 0, kDeviations);
    expect_usual_spread(lines);
  }
}

TEST_P(DropoutMask, NoTwoRowsOrColumnsGoTogether) {
  for (const bool transpose : {false, true}) {
    const Mask mask = draw_mask(rate_, 0, 0, transpose);
    std::vector<double> pairs;
    for (int one = 0; one < kMaskSide; ++one) {
      for (int other = 0; other < one; ++other) {
        pairs.push_back(deviations((mask[one] & mask[other]).count(), kMaskSide, both_));
      }
    }
    expect_usual_spread(pairs);
    EXPECT_LT(std::ranges::max(pairs), kDeviationsAmongManyPairs);
    EXPECT_GT(std::ranges::min(pairs), -kDeviationsAmongManyPairs);
  }
}

TEST_P(DropoutMask, SitesAndHeadsAreIndependent) {
  std::vector<Mask> masks;
  for (const uint32_t site : {0, 1, 2, 72}) {
    for (const uint32_t head : {0, 1, 15}) masks.push_back(draw_mask(rate_, site, head));
  }
  for (size_t one = 0; one < masks.size(); ++one) {
    for (size_t other = 0; other < one; ++other) {
      size_t shared = 0;
      for (int row = 0; row < kMaskSide; ++row) shared += (masks[one][row] & masks[other][row]).count();
      EXPECT_NEAR(deviations(shared, kMaskElements, both_), 0, kDeviations) << one << " and " << other;
    }
  }
}

// The four products of a block's keys obey ad = bc, which must not show in the mask.
TEST_P(DropoutMask, EveryPatternOfATwoByTwoBlockHasItsShare) {
  const Mask mask = draw_mask(rate_);
  std::array<size_t, 16> counts{};
  for (int row = 0; row < kMaskSide; row += 2) {
    for (int column = 0; column < kMaskSide; column += 2) {
      std::bitset<4> pattern;
      for (int corner = 0; corner < 4; ++corner) pattern[corner] = mask[row + corner / 2][column + corner % 2];
      ++counts[pattern.to_ulong()];
    }
  }
  for (unsigned pattern = 0; pattern < counts.size(); ++pattern) {
    const int dropped = std::popcount(pattern);
    const double chance = std::pow(rate_, dropped) * std::pow(1 - rate_, 4 - dropped);
    EXPECT_NEAR(deviations(counts[pattern], kMaskElements / 4.0, chance), 0, kDeviations) << pattern;
  }
}

INSTANTIATE_TEST_SUITE_P(Rates, DropoutMask, ::testing::Values(0.1F, 0.5F));

}  // namespace
}  // namespace kronika::testing
