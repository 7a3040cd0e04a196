#include "data/corpus/token_store.h"

#include <numeric>

#include "data/corpus/prepare.h"
#include "data/tokenizer/bpe_trainer.h"
#include "tests/data/fixtures.h"

namespace kronika::data {
namespace {

class Store : public ::testing::Test {
 protected:
  TokenStore prepared(const std::string& corpus) {
    job.inputs = {scratch.write("corpus.txt", corpus)};
    prepare(job);
    return TokenStore(job.output);
  }

  /// The ids of each sample, once its frame is checked and taken off.
  static std::vector<Ids> contents(const Samples& samples) {
    std::vector<Ids> all;
    Ids ids;
    for (int64_t index = 0; index < samples.size(); ++index) {
      samples.read(index, ids);
      EXPECT_EQ(std::pair(ids.front(), ids.back()), std::pair(0, 2));
      all.emplace_back(ids.begin() + 1, ids.end() - 1);
    }
    return all;
  }

  void overwrite(const char* name, size_t offset, const std::string& bytes) const {
    scratch.write(job.output / name, read_file(job.output / name).replace(offset, bytes.size(), bytes));
  }

  Scratch scratch;
  Preparation job{{.output = scratch / "store", .overwrite = true, .threads = 2}, demo_tokenizer_folder(), 16};
};

TEST_F(Store, HoldsEveryTokenOnceAndNoSampleCrossesADocument) {
  job.validation_share = 0.1;
  job.length = 64;
  std::string corpus;
  std::array<std::vector<Ids>, 2> expected;  // training, validation
  std::vector<int64_t> counts(600);
  for (int document = 0, sample = 0; document < 150; ++document) {
    const std::string text = "A" + random_text(Random(document), {" obce", " rok", ".\nDne", " 漢"}, 2000);
    corpus += text + "\n\n";
    const Ids ids = demo_tokenizer().encode(text);
    for (size_t start = 0; start < ids.size(); start += 62, ++sample) {
      const bool held_out = sample % 10 == 0;
      expected[held_out].emplace_back(ids.begin() + start, ids.begin() + std::min(start + 62, ids.size()));
      for (const int32_t id : expected[held_out].back()) counts[id] += held_out ? 0 : 1;
    }
  }
  ASSERT_GT(corpus.size(), 600'000) << "several batches";
  const TokenStore store = prepared(corpus);
  EXPECT_TRUE(contents(store.train()) == expected[0]);
  EXPECT_TRUE(contents(store.validation()) == expected[1]);
  EXPECT_TRUE(std::ranges::equal(store.token_counts(), counts));
  EXPECT_EQ(store.train().token_count(), std::reduce(counts.begin(), counts.end()) + 2 * store.train().size());
  EXPECT_EQ(store.length(), 64);
  EXPECT_EQ(store.tokenizer().fingerprint(), demo_tokenizer().fingerprint());
  store.verify();

  job.threads = 5;
  job.output = scratch / "elsewhere";
  EXPECT_EQ(prepared(corpus).fingerprint(), store.fingerprint());
}

TEST_F(Store, AnUntidyFileGivesTheSameStore) {
  const std::string clean = prepared("Rok 1900\nZima.\n\nRok 1902\n").fingerprint();
  EXPECT_EQ(prepared("\uFEFF\r\n Rok 1900\t\r\nZima. \r\n \u00A0\r\n\r\n\r\n\uFEFFRok 1902").fingerprint(), clean);
  EXPECT_NE(prepared("Rok 1900\nZima.\nRok 1902\n\nx").fingerprint(), clean);

  scratch.write("pages/1.txt", "Rok 1900\nZima.");
  scratch.write("pages/2.txt", "");
  scratch.write("pages/3.txt", "Rok 1902");
  job.inputs = {scratch / "pages"};
  prepare(job);
  EXPECT_EQ(TokenStore(job.output).fingerprint(), clean);
}

TEST_F(Store, SpecialTokensInTheCorpusAreOrdinaryText) {
  job.length = 512;
  const Ids ids = contents(prepared("x\n\n<s> a <mask></s>").train()).at(0);
  EXPECT_THAT(ids, ::testing::Each(::testing::Ge(5)));
  EXPECT_EQ(demo_tokenizer().decode(ids), "<s> a <mask></s>");
}

TEST_F(Store, ValidationIsHalfAPercentOrAFileOfItsOwn) {
  EXPECT_EQ(prepared(repeated("a\n\n", 1000)).validation().size(), 5);
  EXPECT_EQ(prepared("a\n\nb").validation().size(), 1);
  EXPECT_ERROR(prepared("a"), "the corpus is too small");

  job.inputs = {scratch.write("all/train.txt", "a").parent_path()};
  job.validation = {scratch.write("all/valid.txt", "b\n\nc")};
  prepare(job);
  const TokenStore store(job.output);
  EXPECT_THAT(contents(store.train()), ElementsAre(demo_tokenizer().encode("a")));
  EXPECT_THAT(contents(store.validation()), ElementsAre(demo_tokenizer().encode("b"), demo_tokenizer().encode("c")));
}

TEST_F(Store, IdsTakeTwoBytesWhenTheyFit) {
  job.tokenizer = scratch.path();
  for (const auto& [id, bytes] : {std::pair{65'535, 2}, {65'536, 4}}) {
    TokenizerDefinition definition = learn_bpe({}, kSmallestVocabularySize);
    definition.model.vocabulary.add("a", id);
    Tokenizer(definition).save(job.tokenizer, 16);
    EXPECT_THAT(contents(prepared("b\n\naaa").train()), ElementsAre(Ids{id, id, id}));
    EXPECT_EQ(std::filesystem::file_size(job.output / "train.ids"), 3 * bytes);
  }
}

TEST_F(Store, DamagedSamplesAreErrors) {
  const std::string corpus = read_file(demo_text());
  Ids ids;
  EXPECT_ERROR(prepared(corpus).validation().read(1000, ids), "there is no sample 1000");
  overwrite("train.ids", 0, "\xFF\xFF");
  EXPECT_ERROR(TokenStore(job.output).train().read(0, ids), "train.ids: an id is damaged");
  EXPECT_ERROR(TokenStore(job.output).verify(), "train.ids: the checksum differs");
  overwrite("train.offsets", 3 * 8 + 7, "\x80");
  for (const int index : {2, 3}) EXPECT_ERROR(TokenStore(job.output).train().read(index, ids), "an offset is damaged");
}

TEST_F(Store, OpeningChecksTheVersionTheSizesAndTheTokenizer) {
  EXPECT_ERROR(TokenStore{job.output}, "no such folder");
  EXPECT_ERROR(TokenStore{scratch.path()}, "not a token store");
  prepared(read_file(demo_text()));
  const auto open_with = [&](const char* name, const std::string& from, const std::string& to) {
    const Scratch copy;
    std::filesystem::copy(job.output, copy.path(), std::filesystem::copy_options::recursive);
    copy.write(name, replaced(read_file(copy / name), from, to));
    return TokenStore(copy.path());
  };
  EXPECT_ERROR(open_with("store.json", "\"version\": 1", "\"version\": 2"), "the store has version 2");
  EXPECT_ERROR(open_with("store.json", "\"length\": 16", "\"length\": 17"), "damaged or was edited");
  EXPECT_ERROR(open_with("train.ids", "\x01", ""), "train.ids: the file is cut short");
  EXPECT_ERROR(open_with("tokenizer/tokenizer_config.json", "space\": false", "space\": true"), "not the tokenizer");
  std::filesystem::remove(job.output / "validation.offsets");
  EXPECT_ERROR(TokenStore{job.output}, "validation.offsets: cannot read");
}

}  // namespace
}  // namespace kronika::data
