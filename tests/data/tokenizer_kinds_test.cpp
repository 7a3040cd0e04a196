#include <bit>

#include "data/corpus/prepare.h"
#include "data/corpus/token_store.h"
#include "data/tokenizer/text_encoder.h"
#include "data/tokenizer/unicode.h"
#include "data/tokenizer/word_encoder.h"
#include "tests/data/fixtures.h"

namespace kronika::data {
namespace {

using Files = std::vector<std::pair<std::string, std::string>>;
using Placed = std::vector<PlacedToken>;

const std::string kWordList = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nJõ\n##geva\njo\n,\nv\nPraze\nr\n##\u030C\njõ\n";

/// The ids of "▁" to "s" are 5 to 14.
const std::string kUnigram = R"({"normalizer": {"type": "NFKC"},
  "pre_tokenizer": {"type": "Metaspace", "replacement": "▁"},
  "model": {"type": "Unigram", "unk_id": 3, "vocab": [["<s>", 0], ["<pad>", 0], ["</s>", 0], ["<unk>", 0],
    ["<mask>", 0], ["▁", -1], ["a", -2], ["b", -2], ["▁a", -2.5], ["▁ab", -5], ["f", -3], ["i", -3], ["<", -4],
    [">", -4], ["s", -4]]}})";

Tokenizer load_files(const Files& files) {
  const Scratch scratch;
  for (const auto& [name, content] : files) scratch.write(name, content);
  return Tokenizer::load(scratch.path());
}

Tokenizer word_list() { return load_files({{"vocab.txt", kWordList}}); }
Tokenizer unigram() { return load_files({{"tokenizer.json", kUnigram}}); }

Ids ids_of_words(const Tokenizer& tokenizer, const Strings& words) {
  WordEncoder encoder(tokenizer);
  Ids ids;
  for (const std::string& word : words) encoder.encode(word, ids);
  return ids;
}

Placed placed(const Tokenizer& tokenizer, std::string_view text) {
  return TextEncoder(tokenizer, SpecialText::token, 2).place(text);
}

std::string message_field(int number, const std::string& bytes) {
  return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(bytes.size())} + bytes;
}

/// <unk>, <s>, </s>, and then "▁a", "▁", "a" with falling scores.
std::string sentencepiece_model(const std::string& trainer) {
  std::string model = message_field(1, message_field(1, "<unk>") + "\x18\x02");
  for (const char* control : {"<s>", "</s>"}) model += message_field(1, message_field(1, control) + "\x18\x03");
  float score = 0;
  for (const char* piece : {"▁a", "▁", "a"}) {
    const auto bytes = std::bit_cast<std::array<char, sizeof score>>(--score);
    model += message_field(1, message_field(1, piece) + '\x15' + std::string(bytes.begin(), bytes.end()));
  }
  return model + message_field(2, trainer) + message_field(3, "");
}

Tokenizer load_pieces(const std::string& model, const std::string& type) {
  return load_files({{"sentencepiece.bpe.model", model}, {"config.json", R"({"model_type": ")" + type + "\"}"}});
}

TEST(WordPiece, ACasedVocabularyWithoutAConfigurationKeepsCaseAndAccents) {
  EXPECT_THAT(word_list().encode("Jõgeva,v Prazex"), ElementsAre(5, 6, 8, 9, 1));
  EXPECT_EQ(word_list().decode(Ids{5, 6, 8, 9}), "Jõgeva, v");
  EXPECT_TRUE(word_list().is_wordpiece());
}

TEST(WordPiece, TheConfigurationOrAVocabularyWithoutCapitalsMakesItUncased) {
  const auto first_id = [](const std::string& config) {
    return load_files({{"vocab.txt", kWordList}, {"tokenizer_config.json", config}}).encode("Jõgeva").front();
  };
  EXPECT_EQ(first_id(R"({"model_max_length": 512})"), 5);
  EXPECT_EQ(first_id(R"({"do_lower_case": true})"), 7);
  EXPECT_EQ(first_id(R"({"do_lower_case": true, "strip_accents": false})"), 13);
  const std::string uncased = replaced(replaced(kWordList, "Jõ", "x"), "Praze", "y");
  EXPECT_THAT(load_files({{"vocab.txt", uncased}}).encode("Jõgeva"), ElementsAre(7, 6));
}

TEST(Unigram, TakesTheLikeliestTokensAndJoinsUnknownCharacters) {
  EXPECT_THAT(unigram().encode("ab 漢字a"), ElementsAre(8, 7, 5, 3, 6));
  EXPECT_EQ(unigram().decode(Ids{8, 7, 5, 7}), "ab b");
}

TEST(Unigram, OfTwoUnknownPiecesTheNamedOneCounts) {
  const Tokenizer tokenizer = load_files({{"tokenizer.json", replaced(kUnigram, R"(["s", -4])", R"(["<unk>", -99])")}});
  EXPECT_THAT(tokenizer.encode("漢"), ElementsAre(5, 3));
}

TEST(Unigram, PiecesAreReadWithTheirEscapesAndDamageIsAnError) {
  const auto load = [](const std::string& piece) {
    return load_files({{"tokenizer.json", replaced(kUnigram, R"(["s", -4])", piece)}});
  };
  const Tokenizer escaped = load(R"([ "\"\u017e\\" , -4e0 ])");
  EXPECT_THAT(escaped.encode("\"ž\\"), ElementsAre(5, 14));
  for (const char* piece : {R"(["s"])", R"(["s", nan])", R"(["\x", 1])", "[\"\xC5\", 1]", R"(["s", 1] 2)"}) {
    EXPECT_ERROR(load(piece), "damaged or cut-short JSON");
  }
}

TEST(WordEncoder, WordsGetTheIdsThatTheyHaveInText) {
  for (const Tokenizer& tokenizer : {demo_tokenizer(), word_list(), unigram()}) {
    const Scratch scratch;
    tokenizer.with_prefix_space().save(scratch.path(), 512);
    EXPECT_EQ(ids_of_words(tokenizer, {"v", "Praze"}), Tokenizer::load(scratch.path()).encode("v Praze"));
  }
  EXPECT_NE(ids_of_words(demo_tokenizer(), {"v", "Praze"}), demo_tokenizer().encode("v Praze"));
}

TEST(WordEncoder, AWordThatNormalisingRemovesStillHasAToken) {
  EXPECT_THAT(ids_of_words(word_list(), {"\u00AD", "\u200B", "\uE000", "", "v"}), ElementsAre(1, 1, 1, 1, 9));
}

TEST(WordEncoder, TheTextOfASpecialTokenIsOrdinary) {
  EXPECT_THAT(ids_of_words(unigram(), {"<s>"}), ElementsAre(5, 12, 14, 13));
  EXPECT_THAT(ids_of_words(word_list(), {"[SEP]"}), ElementsAre(1, 1, 1));
  EXPECT_EQ(demo_tokenizer().decode(ids_of_words(demo_tokenizer(), {"<s>"})), " <s>");
  EXPECT_THAT(ids_of_words(demo_tokenizer(), {"<s>"}), ::testing::Each(::testing::Gt(4)));
}

TEST(Offsets, AreWholeCharactersOfTheOriginalText) {
  EXPECT_EQ(placed(word_list(), "\u00ADJõgeva r\u030C"), (Placed{{5, 1, 3}, {6, 3, 7}, {11, 8, 9}, {12, 9, 10}}));
  EXPECT_EQ(placed(unigram(), "ﬁ a"), (Placed{{5, 0, 1}, {10, 0, 1}, {11, 0, 1}, {8, 1, 3}}));
  // The vocabulary has no "ć", so its two bytes are two tokens.
  const Placed tokens = placed(demo_tokenizer(), "Karadžić");
  for (const PlacedToken& token : std::span(tokens).last(2)) EXPECT_EQ(token, (PlacedToken{token.id, 7, 8}));
}

TEST(Tokenizer, KnowsWhichTokensContinueAWord) {
  const auto marks = [](const Tokenizer& tokenizer, std::string_view text) {
    const std::vector<bool> continues = tokenizer.continues_word();
    std::string result;
    for (const int32_t id : tokenizer.encode(text)) result += continues[id] ? '+' : '|';
    return result;
  };
  EXPECT_EQ(marks(word_list(), "Jõgeva, v[SEP]"), "|+|||");
  EXPECT_EQ(marks(unigram(), "ab a> b"), "|+|||+");
  EXPECT_EQ(marks(demo_tokenizer(), " 漢 a,<s>"), "|+++|||");
}

TEST(SentencePiece, TheIdsFollowTheTypeOfTheModel) {
  for (const char* trainer : {"\x18\x01", "\x18\x02"}) {
    const Tokenizer xlm_r = load_pieces(sentencepiece_model(trainer), "xlm-roberta");
    EXPECT_THAT(xlm_r.encode("<s>aa xy<mask></s>"), ElementsAre(0, 4, 6, 5, 3, 7, 2));
    const Tokenizer camembert = load_pieces(sentencepiece_model(trainer), "camembert");
    EXPECT_THAT(camembert.encode("<s>aa xy<mask></s>"), ElementsAre(5, 7, 9, 8, 3, 10, 6));
    EXPECT_THAT(camembert.ordinary_ids(), ElementsAre(7, 8, 9));
  }
}

TEST(SentencePiece, WhatIsUnsupportedOrDamagedIsNamed) {
  const std::string model = sentencepiece_model("");
  EXPECT_ERROR(load_pieces(model, "albert"), "model_type is xlm-roberta or camembert");
  EXPECT_ERROR(load_pieces(sentencepiece_model("\x98\x02\x01"), "camembert"), "byte_fallback is not supported");
  for (size_t size = 0; size < model.size(); ++size) {
    EXPECT_ERROR(load_pieces(model.substr(0, size), "camembert"), "cut short");
  }
}

TEST(Tokenizer, EveryKindIsSavedWithoutLoss) {
  for (const Tokenizer& tokenizer : {word_list(), unigram(), load_pieces(sentencepiece_model("\x18\x02"), "camembert"),
                                     load_files({{"vocab.txt", kWordList + "v\n\nx\n"}})}) {
    const Scratch scratch;
    const Preparation job = [&] {
      Preparation result;
      result.inputs = {scratch.write("corpus.txt", "a\n\nv ab\nPraze")};
      result.output = scratch / "store";
      result.tokenizer = scratch.path();
      return result;
    }();
    tokenizer.save(scratch.path(), 512);
    prepare(job);
    const TokenStore store(job.output);
    EXPECT_EQ(store.tokenizer().fingerprint(), tokenizer.fingerprint());
    Ids sample;
    store.train().read(0, sample);
    EXPECT_EQ(Ids(sample.begin() + 1, sample.end() - 1), tokenizer.encode("v ab Praze"));
  }
}

TEST(Tokenizer, AFileCannotAskForMuchMoreMemoryThanItsSize) {
  EXPECT_ERROR(load_files({{"vocab.txt", kWordList}, {"added_tokens.json", R"({"far": 2000000})"}}), "far beyond");
  const std::string step = R"({"type": "Replace", "pattern": {"String": "a"}, "content": "aaaaaaaaaa"})";
  const std::string steps = R"({"type": "Sequence", "normalizers": [)" + repeated(step + ",", 11) + step + "]}";
  const Tokenizer growing = load_files({{"tokenizer.json", replaced(kUnigram, R"({"type": "NFKC"})", steps)}});
  EXPECT_ERROR(growing.encode("a"), "many times longer");
}

TEST(WordPieceTrainer, LearnsWholeWordsAndLeavesOutTheRarestCharactersIfItMust) {
  const Scratch scratch;
  std::string rare;
  for (char32_t code = U'一'; code < U'一' + 300; ++code) append_character(code, rare);
  TokenizerTraining job{
      {.inputs = {scratch.write("corpus.txt", "Obec, obec. Obce obec 漢漢" + rare)}, .output = scratch / "tokenizer"}};
  job.kind = TrainedKind::wordpiece;
  job.vocabulary_size = 300;
  ::testing::internal::CaptureStderr();
  const Tokenizer tokenizer = train_tokenizer(job);
  EXPECT_THAT(::testing::internal::GetCapturedStderr(), HasSubstr("rarest characters"));
  EXPECT_THAT(tokenizer.encode("[PAD][UNK][CLS][SEP][MASK]"), ElementsAre(0, 1, 2, 3, 4));
  const Ids ids = tokenizer.encode("Obec obec, Obce 漢");
  EXPECT_EQ(ids.size(), 5);
  EXPECT_EQ(tokenizer.decode(ids), "Obec obec, Obce 漢");
  EXPECT_THAT(tokenizer.encode(rare), ::testing::Contains(1));
}

}  // namespace
}  // namespace kronika::data
