#include "data/annotation/broken_words.h"
#include "data/annotation/layout.h"
#include "data/corpus/ocr/ocr_file.h"
#include "tests/annotation/documents.h"
#include "tests/support/process.h"

namespace kronika::testing {

class OcrSamples : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(folder_)) GTEST_SKIP() << "the public OCR files are not in " << folder_;
  }
  Documents read(const Path& input) const { return data::read_documents(folder_ / input, {.annotated = false}); }

  const Path folder_ = source_path("../shared/data");
};

TEST_F(OcrSamples, EachHasItsLinesAndItsText) {
  struct Sample {
    const char* path;
    size_t lines;      // that have text
    const char* once;  // a regular expression
  };
  const std::vector<Sample> samples{
      {"page/Archiv_obce_Moravicany_inv_c_neinventarizovano_001_page.xml", 37, "^R 1916\n2 Březen začal"},
      {"page/export-122749-19.xml", 50, "^Popis obce\ndle polohy\nDle toho jest\n"},
      {"page/00008228.gt.xml", 170,
       "^Morning Chronicle Oﬀice.*report of the Money\nMarket.*THE MORNING CHRONICLE[^\n]*$"},
      {"page/OCR-D-GT_0008.xml", 35, "Locke scheint fortgefahren\nzu haben, einzelne Bemerkungen und Beobachtungen\n"},
      {"page/order.page.xml", 26,
       "^79\nHerr Konfrater wird.*zu mir zu kommen.\nDen andern.*75.\nEtwas.*Lord hatte.*76. Die$"},
      {"page/00000139.ocrd-tess.ocr.page.xml", 32, "^Die ſcheinen uns bald kleine Hügel - bald[^\n]*\n„Bellen\nDen"},
      {"page/170025120000003,0074.xml", 44, "^\\$pag:39\n\\$-nor su hijo"},
      {"page/cPAS-2000.xml", 0, "^$"},
      {"alto/test.alto2.xml", 30, "^142\n.* übersichtlich\nwird und"},
      {"alto/bsb00084914_00007.xml", 31, "^בשאול[^\n]*\nצלמות וגו' ˙ אלא"},
      {"alto/PPN720183197-PHYS_0004.xml", 25 - 8, "^2 Albert Schütt, Verlag,"},
      {"alto/chronicling_america.xml", 830, " averAge\nweight.* Jackson\nI Sunday"},
      {"alto/alto_namespaced.xml", 358, "pronÃ³sticos predicen vientos\npoco intensos"},
      {"alto/1860-11-30_01-00001.xml", 360, " excepté\nles "},
      {"alto/es-scbg_bblg_18950101_0002.xml", 108, "en el Certamen\nde Lugo.* publicada.*Taboada,"}};
  ASSERT_EQ(read("ocr/page").size() + read("ocr/alto").size(), samples.size());
  for (const Sample& sample : samples) {
    const data::Document page = read(Path("ocr") / sample.path).at(0);
    EXPECT_EQ(page.layout->lines.size(), sample.lines) << sample.path;
    EXPECT_TRUE(::testing::Value(page.text, ::testing::ContainsRegex(sample.once)))
        << sample.path << page.text.substr(0, 200);
    EXPECT_EQ(page.text.find("\u00AD\n"), std::string::npos) << sample.path;
    std::string placed;
    for (const data::Layout::Piece& piece : page.layout->pieces) placed += piece.box ? page.slice(piece.bytes) : "";
    EXPECT_TRUE(data::without_white_space(placed) == data::without_white_space(page.text)) << sample.path;
  }
  EXPECT_EQ(read("ocr/page/order.page.xml").at(0).layout->pieces.size(), 173);
}

TEST_F(OcrSamples, PonersPagesEqualTheirTextsAndAllKeepEntities) {
  std::map<std::string, std::string> texts;
  for (const data::Document& text :
       data::read_documents(folder_ / "poner/page_texts.tar.xz", {.input_format = data::Format::text})) {
    texts[Path(text.id).stem()] = data::JoinedText(text.text, data::find_word_breaks(text.text)).text;
  }
  Documents pages = read("poner/page_xml.tar.xz");
  ASSERT_EQ(pages.size(), 251);
  for (const data::Document& page : pages) {
    const std::string stem = Path(page.id).stem();
    const std::string& text = texts.at(stem.substr(0, stem.rfind("_page")));
    EXPECT_TRUE(sentences_of(page) == sentences_of({.text = text})) << page.id;
  }

  pages.resize(20);
  for (const char* kind : {"ocr/page", "ocr/alto"}) std::ranges::move(read(kind), std::back_inserter(pages));
  for (data::Document& page : pages) {
    data::Document words = page;
    data::segment(words);
    for (size_t word = 0; word + 4 < words.words.size(); word += 7) {
      page.entities.push_back({words.bytes_of({word, word + 4}), "outer"});
      page.entities.push_back({words.words[word + 1], "inner"});
    }
    const data::Document back = parsed(data::render_ocr(page)).at(0);
    EXPECT_TRUE(back.text == page.text && back.entities == page.entities) << page.id;
  }
}

TEST_F(OcrSamples, EverySpanOfPonersExportIsAccountedFor) {
  const Scratch scratch;
  const Outcome outcome =
      run_kronika({"convert", folder_ / "poner/label_studio_annotations_export.json", "--texts",
                   folder_ / "poner/page_texts.tar.xz", "--labels", "outermost", "-o", scratch / "out.conll"});
  EXPECT_THAT(outcome.errors, ::testing::ContainsRegex("overlaps the one before it[^\n]*13 in all.*trimmed, 3 in all"));
  EXPECT_THAT(outcome.errors,
              ::testing::ContainsRegex("400 documents, 14653 entities\n.*dropped or merged 13 of the 14666"));
  EXPECT_EQ(mentions(data::read_documents(scratch / "out.conll", {})).size(), 14653);
}

}  // namespace kronika::testing
