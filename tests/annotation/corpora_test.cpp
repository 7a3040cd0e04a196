#include "ner/score.h"
#include "tests/annotation/documents.h"

namespace kronika::testing {
namespace {

using data::Format;

struct PublishedCorpus {
  const char* path;
  size_t sentences;
  size_t words;
  size_t entities;
};

class Corpora : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(folder_)) GTEST_SKIP() << "the public corpora are not in " << folder_;
  }

  Documents read(const Path& corpus) const {
    return data::read_documents(folder_ / corpus, {.texts = folder_ / "poner/page_texts.tar.xz"});
  }

  /// Through every format but those that must refuse it.
  void expect_round_trips(const Path& corpus, const std::vector<Format>& unfit) const {
    constexpr size_t kMostDocuments = 400;  // brat syncs two files for each
    Documents documents = read(corpus);
    documents.resize(std::min(documents.size(), kMostDocuments));
    using enum Format;
    for (const Format format : {conll, conllu, germeval, hipe, cnec, cnec_xml, brat, label_studio, estner, jsonl}) {
      SCOPED_TRACE(corpus.string() + " as " + std::string(name_of(format)));
      const Scratch scratch;
      const data::WriteOptions writing{.output = scratch / "out", .format = format};
      if (std::ranges::count(unfit, format) > 0) {
        EXPECT_ERROR(write_all(documents, writing), "cannot hold");
        continue;
      }
      write_all(documents, writing);
      const Documents back = data::read_documents(scratch / "out", {.column = format == hipe ? "2,7" : ""});
      const ner::Counts counts = ner::score(documents, back, {.bootstrap = 0}).total;
      EXPECT_EQ(counts.correct, counts.gold);
      EXPECT_EQ(counts.correct, counts.predicted);
    }
  }

  Path folder_ = source_path("../shared/data");
};

TEST_F(Corpora, HaveTheirPublishedCounts) {
  // CNEC: brackets less the auxiliary marks. Europeana marks no sentences, and sbb has 1,764 entities only if
  // the tag with a space after it on line 45441 is taken for O.
  const PublishedCorpus corpora[] = {{"poner/poner_train.conll", 4188, 61010, 6645},
                                     {"poner/poner_dev.conll", 465, 6903, 707},
                                     {"poner/poner_test.conll", 4655, 67870, 7292},
                                     {"poner/poner.conll", 9310, 135801, 14648},
                                     {"chnec1.0/CHNEC_v0.1_train.conll", 2584, 58984, 3170},
                                     {"chnec1.0/CHNEC_v0.1_dev.conll", 338, 7359, 405},
                                     {"chnec1.0/CHNEC_v0.1_test.conll", 391, 7304, 417},
                                     {"cnec2.0/plain", 7193 + 900 + 899, 199833, 35220 - 2916},
                                     {"cnec2.0/xml", 7193 + 900 + 899, 199833, 35220 - 2916},
                                     {"cnec2.0-konkol/dtest.conll", 885, 19783, 2015},
                                     {"cnec2.0-konkol/etest.conll", 890, 20053, 2035},
                                     {"cnec1.1-konkol/train.conll", 4644, 119681, 14358},
                                     {"cnec1.1-konkol/dtest.conll", 572, 14796, 1871},
                                     {"cnec1.1-konkol/etest.conll", 577, 15061, 1906},
                                     {"europeana-de/enp_DE.lft.bio", 0, 70259, 7481},
                                     {"europeana-de/enp_DE.onb.bio", 0, 28012, 3343},
                                     {"europeana-de/enp_DE.sbb.bio::--malformed-tags=O", 0, 47239, 1763},
                                     {"germeval2014/NER-de-dev.tsv", 2200, 41653, 2674 + 212},
                                     {"germeval2014/NER-de-test.tsv", 5100, 96499, 6178 + 515},
                                     {"hipe2022/HIPE-2022-v2.1-hipe2020-dev-de.tsv", 1202, 32671, 1242},
                                     {"latvian-fullstack/named_entities.tar.xz", 11425, 187731, 9697 + 944},
                                     {"estner/EstNER_v1_dev.json.xz", 2415, 32890, 2808 + 244 + 14},
                                     {"estner/EstNER_v1_test.json.xz", 1907, 28370, 2522 + 126 + 4},
                                     {"poner/label_studio_annotations_export.json", 0, 0, 14666}};
  for (const PublishedCorpus& corpus : corpora) {
    PublishedCorpus found{};
    for (const data::Document& document : read(corpus.path)) {
      found.sentences += document.sentences.size();
      found.words += document.words.size();
      found.entities += document.entities.size();
    }
    EXPECT_EQ(std::tuple(found.sentences, found.words, found.entities),
              std::tuple(corpus.sentences, corpus.words, corpus.entities))
        << corpus.path;
  }
}

TEST_F(Corpora, CnecsTwoFormsAgree) {
  EXPECT_EQ(ner::score(read("cnec2.0/plain"), read("cnec2.0/xml"), {.bootstrap = 0}).micro().f1, 1);
}

TEST_F(Corpora, SurviveEveryFormatThatCanHoldThem) {
  using enum Format;
  for (const char* corpus :
       {"poner/poner_dev.conll", "chnec1.0/CHNEC_v0.1_train.conll", "cnec2.0-konkol/dtest.conll",
        "cnec1.1-konkol/dtest.conll", "europeana-de/enp_DE.sbb.bio::--malformed-tags=O", "germeval2014/NER-de-dev.tsv",
        "hipe2022/HIPE-2022-v2.1-hipe2020-dev-de.tsv", "latvian-fullstack/named_entities.tar.xz"}) {
    expect_round_trips(corpus, {});
  }
  expect_round_trips("cnec2.0/plain", {germeval, hipe, estner});
  expect_round_trips("estner/EstNER_v1_dev.json.xz", {germeval, hipe});
  expect_round_trips("poner/label_studio_annotations_export.json",
                     {conll, germeval, hipe, cnec, cnec_xml, brat, estner});
  expect_round_trips("poner/label_studio_annotations_export.json::P*=p,G*=g,I*=i,T*=t,A*=o,outermost", {});
}

}  // namespace
}  // namespace kronika::testing
