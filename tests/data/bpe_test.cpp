#include <map>

#include "data/tokenizer/bpe_trainer.h"
#include "data/tokenizer/byte_alphabet.h"
#include "data/tokenizer/text_encoder.h"
#include "data/tokenizer/word_splitter.h"
#include "tests/data/fixtures.h"

namespace kronika::data {
namespace {

using Merge = std::pair<std::string, std::string>;

Strings words_of(std::string_view text) {
  WordSplitter splitter(false);
  splitter.split(text);
  Strings words;
  for (size_t i = 0; i < splitter.size(); ++i) words.emplace_back(splitter[i]);
  return words;
}

Strings spelled_bytes(const std::string& word) {
  Strings tokens;
  for (const char& byte : word) tokens.push_back(spell_bytes({&byte, 1}));
  return tokens;
}

void apply_merge(const Merge& merge, Strings& tokens) {
  for (size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (tokens[i] != merge.first || tokens[i + 1] != merge.second) continue;
    tokens[i] += merge.second;
    tokens.erase(tokens.begin() + i + 1);
  }
}

/// Few letters make many ties and overlaps.
std::vector<WordCount> random_words(Random random, int longest) {
  std::vector<WordCount> words;
  words.reserve(40);
  for (int i = 0; i < 40; ++i) {
    words.push_back({random_text(random.at(i), {"a", "a", "b", "č"}, longest), 1 + i % 3});
  }
  return words;
}

TEST(WordSplitter, FollowsThePatternOfGpt2) {
  EXPECT_THAT(words_of("Žluťoučký kůň, 1912a!"), ElementsAre("Žluťoučký", " kůň", ",", " 1912", "a", "!"));
  EXPECT_THAT(words_of("it's we'llx 's ?'t'd'S"),
              ElementsAre("it", "'s", " we", "'ll", "x", " '", "s", " ?'", "t", "'d", "'", "S"));
  EXPECT_THAT(words_of("a   b\t\tc \n d  "), ElementsAre("a", "  ", " b", "\t", "\t", "c", " \n", " d", "  "));
  EXPECT_THAT(words_of("v\u00A0Praze „r\u030C“ 漢²"),
              ElementsAre("v", "\u00A0", "Praze", " „", "r", "\u030C“", " 漢", "²"));
  EXPECT_THAT(words_of(""), ElementsAre());
}

TEST(BpeTrainer, AgreesWithCountingAfreshForEveryMerge) {
  for (int seed = 0; seed < 20; ++seed) {
    const std::vector<WordCount> words = random_words(Random(seed), 12);
    const ModelDefinition model = learn_bpe(words, 1000).model;
    std::vector<Strings> tokens;
    tokens.reserve(words.size());
    for (const WordCount& entry : words) tokens.push_back(spelled_bytes(entry.word));

    for (const Merge& merge : model.merges) {
      std::map<std::pair<int32_t, int32_t>, int64_t> counts;
      for (size_t w = 0; w < words.size(); ++w) {
        for (size_t i = 1; i < tokens[w].size(); ++i) {
          counts[{*model.vocabulary.find(tokens[w][i - 1]), *model.vocabulary.find(tokens[w][i])}] += words[w].count;
        }
      }
      const auto best = std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
      ASSERT_EQ(best->first, std::pair(*model.vocabulary.find(merge.first), *model.vocabulary.find(merge.second)));
      for (Strings& word : tokens) apply_merge(merge, word);
    }
    for (const Strings& word : tokens) EXPECT_LE(word.size(), 1);
    EXPECT_EQ(model.vocabulary.entries().size(), kSmallestVocabularySize + model.merges.size());
  }
}

TEST(TextEncoder, AgreesWithApplyingEveryMergeInTurn) {
  const TokenizerDefinition definition = learn_bpe(random_words(Random(1), 60), 330);
  // Four entries, so that words meet in the cache all the time.
  TextEncoder encoder(Tokenizer(definition), SpecialText::token, 2);
  for (int seed = 0; seed < 60; ++seed) {
    for (const WordCount& entry : random_words(Random(seed), 1 + seed)) {
      Strings tokens = spelled_bytes(entry.word);
      for (const Merge& merge : definition.model.merges) apply_merge(merge, tokens);
      Ids expected;
      for (const std::string& token : tokens) expected.push_back(*definition.model.vocabulary.find(token));
      for (int time = 0; time < 3; ++time) {
        Ids ids;
        encoder.append(entry.word, ids);
        ASSERT_EQ(ids, expected) << entry.word;
      }
    }
  }
}

}  // namespace
}  // namespace kronika::data
