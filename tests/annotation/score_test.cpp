#include "ner/score.h"

#include "tests/annotation/documents.h"

namespace kronika::testing {
namespace {

TEST(Score, ReadsAsConllevalUnlessStrict) {
  const Documents gold = parsed("a B-X\nb I-X\nc I-Y\n");
  const Documents predicted = parsed("a I-X\nb I-X\nc O\n");
  EXPECT_DOUBLE_EQ(ner::score(gold, predicted).micro().f1, 2.0 / 3);
  const ner::Scores strict = ner::score(gold, predicted, {.strict = true});
  EXPECT_EQ(strict.micro().f1, 0);
  EXPECT_THAT(ner::format_scores(strict), ::testing::HasSubstr("1 gold and 1 predicted"));
}

TEST(Score, SortsErrorsByKind) {
  const ner::Scores scores =
      ner::score(parsed("<A a> <A b c> <A d> <A e f> <A g> h"), parsed("<A a> <A b> c <B d> e <B f> g <A h>"));
  for (const ner::Errors& errors : scores.errors) EXPECT_EQ(errors.count, 1);
  const ner::ErrorExample& boundary = scores.errors[0].examples.at(0);
  EXPECT_EQ(boundary.place, "in:1");
  EXPECT_EQ(boundary.gold, "a [b c](A) d e f g h");
  EXPECT_EQ(boundary.predicted, "a [b](A) c d e f g h");
  const double f1[] = {0.2, 0.4, 0.6, 0.4};
  for (size_t kind = 0; kind < 4; ++kind) EXPECT_DOUBLE_EQ(scores.matches[kind].measures().f1, f1[kind]);
  EXPECT_DOUBLE_EQ(scores.macro().f1, 0.125);
}

TEST(Score, CountsNestedEntitiesAcrossFormats) {
  const ner::Scores scores = ner::score(parsed("<P<pf Jan> <ps Hus>> .\nNic"),
                                        parsed(R"({"text":"Jan\nHus.","entities":[{"start":4,"end":7,"label":"ps"}]})"
                                               "\n"
                                               R"({"text":"Nic","entities":[]})"));
  EXPECT_EQ(scores.micro().precision, 1);
  EXPECT_DOUBLE_EQ(scores.micro().recall, 1.0 / 3);
}

TEST(Score, MatchesDocumentsByIdIfTheirOrderDiffers) {
  const Documents gold{{.id = "1", .text = "a", .entities = {{{0, 1}, "X"}}}, {.id = "2", .text = "b"}};
  EXPECT_EQ(ner::score(gold, Documents{gold[1], gold[0]}).micro().f1, 1);
}

TEST(Score, NamesThePlaceWhereTheTextsDiffer) {
  EXPECT_ERROR(ner::score(parsed("a O\n\nb O\nc O\n"), parsed("a O\nc O\n")),
               "\"b c\" at in:3, the predicted one \"c\" at in:2");
  EXPECT_ERROR(ner::score(parsed("a O\nb O\n"), parsed("a O\n")), "the end of in");
}

TEST(Score, TheIntervalIsThatOfABinomialShare) {
  std::string gold;
  std::string predicted;
  for (int sentence = 0; sentence < 400; ++sentence) {
    gold += "a B-X\n\n";
    predicted += sentence % 2 == 0 ? "a B-X\n\n" : "a B-Y\n\n";
  }
  const auto [low, high] = *ner::score(parsed(gold), parsed(predicted)).f1_interval;
  EXPECT_NEAR(low, 0.5 - 1.96 * 0.025, 0.008);
  EXPECT_NEAR(high, 0.5 + 1.96 * 0.025, 0.008);
}

}  // namespace
}  // namespace kronika::testing
