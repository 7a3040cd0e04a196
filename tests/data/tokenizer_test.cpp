#include "data/tokenizer/tokenizer.h"

#include "tests/data/fixtures.h"

namespace kronika::data {
namespace {

/// RobeCzech's special tokens, a hole at 8, and "x" sharing the id of the unknown token.
const std::string kOddTokenizer = R"({"normalizer": null,
  "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false},
  "added_tokens": [{"id": 10, "content": "[MASK]", "special": true, "lstrip": true},
                   {"id": 11, "content": "b!", "special": false, "rstrip": true}],
  "model": {"type": "BPE", "dropout": null, "merges": ["a b"],
    "vocab": {"[CLS]": 0, "[PAD]": 1, "[SEP]": 2, "[UNK]": 3, "x": 3, "a": 4, "b": 5, "ab": 6, "Ġ": 7, "c": 9}}})";

Tokenizer load_json(const std::string& json, const std::string& config = "{}") {
  const Scratch scratch;
  scratch.write("tokenizer.json", json);
  scratch.write("tokenizer_config.json", config);
  return Tokenizer::load(scratch.path());
}

Tokenizer load_demo_without(const Strings& names) {
  const Scratch scratch;
  demo_tokenizer().save(scratch.path(), 512);
  for (const std::string& name : names) EXPECT_TRUE(std::filesystem::remove(scratch / name));
  return Tokenizer::load(scratch.path());
}

TEST(Tokenizer, HasTheSpecialTokensOfRobertaFirst) {
  const Tokenizer& tokenizer = demo_tokenizer();
  const SpecialTokens& special = tokenizer.special();
  EXPECT_THAT((Ids{special.begin, special.padding, special.end, special.unknown, special.mask}),
              ElementsAre(0, 1, 2, 3, 4));
  EXPECT_THAT(tokenizer.encode("<s><pad></s><unk> \t<mask>"), ElementsAre(0, 1, 2, 3, 4));
  EXPECT_EQ(tokenizer.size(), 600);
  EXPECT_EQ(tokenizer.ordinary_ids().size(), 595);
  EXPECT_EQ(tokenizer.ordinary_ids().front(), 5);
}

TEST(Tokenizer, DecodingGivesTheTextBack) {
  const Strings pieces{" obce", "a", " ", "\n", "\t", "'s", "ž", "7", "漢", "😀", "\u00AD", "<s>", "<", {'\0'}};
  for (int seed = 0; seed < 300; ++seed) {
    const std::string text = random_text(Random(seed), pieces, 150);
    ASSERT_EQ(demo_tokenizer().decode(demo_tokenizer().encode(text)), text);
  }
}

TEST(Tokenizer, TakesAndGivesOnlyUtf8) {
  EXPECT_EQ(demo_tokenizer().decode(Ids{demo_tokenizer().encode("漢").front(), -1, 600, 4}), "\uFFFD<mask>");
  EXPECT_ERROR(demo_tokenizer().encode("a\xC5"), "not UTF-8");
}

TEST(Tokenizer, TheFingerprintFollowsTheIdsAndNotTheFiles) {
  const std::string fingerprint = demo_tokenizer().fingerprint();
  EXPECT_EQ(load_demo_without({"tokenizer.json"}).fingerprint(), fingerprint);
  EXPECT_EQ(load_demo_without({"tokenizer.json", "tokenizer_config.json"}).fingerprint(), fingerprint);
  EXPECT_EQ(load_demo_without({"vocab.json", "merges.txt", "tokenizer_config.json"}).fingerprint(), fingerprint);

  const std::string odd = load_json(kOddTokenizer).fingerprint();
  EXPECT_EQ(load_json(replaced(kOddTokenizer, R"(["a b"])", R"([["a", "b"]])")).fingerprint(), odd);
  EXPECT_NE(load_json(replaced(kOddTokenizer, R"("c": 9)", R"("c": 8)")).fingerprint(), odd);
  EXPECT_NE(load_json(replaced(kOddTokenizer, "lstrip", "rstrip")).fingerprint(), odd);
  EXPECT_NE(load_json(kOddTokenizer, R"({"add_prefix_space": true})").fingerprint(), odd);
}

TEST(Tokenizer, HolesSharedIdsAndOtherSpecialTokensLoadAndSave) {
  const Tokenizer tokenizer = load_json(kOddTokenizer);
  EXPECT_EQ(tokenizer.size(), 12);
  EXPECT_EQ(tokenizer.special().mask, 10);
  EXPECT_THAT(tokenizer.ordinary_ids(), ElementsAre(4, 5, 6, 7, 9, 11));
  EXPECT_THAT(tokenizer.encode("[CLS]ab x [MASK]ab!  c"), ElementsAre(0, 6, 7, 3, 10, 4, 11, 9));
  EXPECT_EQ(tokenizer.decode(Ids{3, 8, 9}), "[UNK]c");
  const Scratch scratch;
  tokenizer.save(scratch.path(), 128);
  EXPECT_EQ(Tokenizer::load(scratch.path()).fingerprint(), tokenizer.fingerprint());
}

TEST(Tokenizer, TheConfigurationNamesTheSpecialTokens) {
  EXPECT_EQ(load_json(kOddTokenizer, R"({"pad_token": {"content": "c"}})").special().padding, 9);
  EXPECT_ERROR(load_json(kOddTokenizer, R"({"mask_token": "<mask>"})"), "\"<mask>\" is not in the vocabulary");
  EXPECT_ERROR(load_json(replaced(kOddTokenizer, "[PAD]", "p")), "neither <pad> nor [PAD]");
}

TEST(Tokenizer, AByteWithoutATokenIsNeverDropped) {
  ::testing::internal::CaptureStderr();
  EXPECT_THAT(load_json(kOddTokenizer).encode("ažb"), ElementsAre(4, 3, 3, 5));
  EXPECT_THAT(::testing::internal::GetCapturedStderr(), HasSubstr("has no token for 238 byte values"));
}

TEST(Tokenizer, WhatIsUnsupportedOrDamagedIsNamed) {
  for (const auto& [from, to, message] : std::vector<std::array<std::string, 3>>{
           {"BPE", "WordLevel", "the model WordLevel is not supported"},
           {R"("normalizer": null)", R"("normalizer": {"type": "Nmt"})", "the normalizer Nmt is not supported"},
           {"ByteLevel", "Digits", "the pre-tokenizer Digits is not supported"},
           {R"("dropout": null)", R"("dropout": 0.1)", "the setting dropout is not supported"},
           {"a b", "a c", "merge 1 needs the token \"ac\""},
           {"a b", "ab", "merge 1 is not two tokens"},
           {R"("c": 9)", R"("c": -1)", "the id of \"c\" must be"},
           {R"("c": 9)", R"("c": 4000000000)", "the id of \"c\" must be"},
           {"b!", "", "an added token is empty"},
           {"}}}", "}", "cut-short JSON"},
           {R"("vocab": {)", R"("vocab": {}, "other": {)", "the vocabulary is empty"},
           {R"(, "x": 3, "a": 4, "b": 5, "ab": 6, "Ġ": 7, "c": 9)", "", "empty but for its special tokens"}}) {
    EXPECT_THAT([json = replaced(kOddTokenizer, from, to)] { load_json(json); },
                ::testing::ThrowsMessage<Error>(HasSubstr(message)));
  }
}

TEST(Tokenizer, AFolderThatLacksAFileOrAPartOfOneIsAnError) {
  EXPECT_ERROR(load_demo_without({"tokenizer.json", "merges.txt"}), "merges.txt is missing");
  EXPECT_ERROR(load_demo_without({"tokenizer.json", "vocab.json"}), "vocab.json is missing");
  const Scratch scratch;
  EXPECT_ERROR(Tokenizer::load(scratch / "none"), "no such tokenizer folder");

  demo_tokenizer().save(scratch.path(), 512);
  std::filesystem::remove(scratch / "tokenizer.json");
  const std::string merges = read_file(scratch / "merges.txt");
  scratch.write("merges.txt", merges.substr(0, merges.find('\n', merges.size() / 2) + 1));
  EXPECT_ERROR(Tokenizer::load(scratch.path()), "merges.txt: the file is cut short");
}

}  // namespace
}  // namespace kronika::data
