#include "data/corpus/pairing.h"

#include <algorithm>

#include "tests/data/fixtures.h"

namespace kronika::data {
namespace {

Ids framed_sample(std::string_view text) {
  Ids ids = demo_tokenizer().encode(text);
  ids.insert(ids.begin(), demo_tokenizer().special().begin);
  ids.push_back(demo_tokenizer().special().end);
  return ids;
}

}  // namespace

TEST(Pairing, CutsBetweenSentencesAndSwapsHalfOfTheTime) {
  const Tokenizer& tokenizer = demo_tokenizer();
  const std::string text = "Byl tu mlýn. Pak vyhořel. Dnes je tu škola.";
  const Ids sample = framed_sample(text);
  const Ids other = framed_sample(repeated("7 ", 60));
  const PairMaker maker(tokenizer, 100);
  int swapped = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    const SegmentPair pair = maker.make(sample, other, Random(trial));
    ASSERT_EQ(pair.ids.size(), sample.size() + 1);
    ASSERT_EQ(pair.ids[pair.second_start - 1], tokenizer.special().end);
    const auto inner = std::span(pair.ids).first(pair.ids.size() - 1);
    const std::string first = tokenizer.decode(inner.subspan(1, pair.second_start - 2));
    const std::string second = tokenizer.decode(inner.subspan(pair.second_start));
    ASSERT_TRUE(first.ends_with('.'));
    ASSERT_EQ(first + second == text, !pair.is_random);
    ASSERT_EQ(second.find_first_not_of("7 ") == std::string::npos, pair.is_random);
    swapped += pair.is_random ? 1 : 0;
  }
  EXPECT_NEAR(swapped, 500, 50);
}

TEST(Pairing, ShortAndFullSamplesGiveTwoSegmentsWithinTheLength) {
  const Ids full = framed_sample("Starosta obce Novák");
  const PairMaker maker(demo_tokenizer(), static_cast<int>(full.size()));
  for (const Ids& sample : {full, framed_sample("a")}) {
    for (int trial = 0; trial < 20; ++trial) {
      const SegmentPair pair = maker.make(sample, trial % 2 == 0 ? full : framed_sample("b"), Random(trial));
      EXPECT_LE(pair.ids.size(), full.size());
      EXPECT_GT(pair.second_start, 2);
      EXPECT_LT(pair.second_start + 1, pair.ids.size());
    }
  }
}

}  // namespace kronika::data
