#include "base/random.h"
#include "tests/annotation/documents.h"

namespace kronika::testing {
namespace {

TEST(Segment, CopesWithAbbreviationsOrdinalsAndLineBreaks) {
  const std::pair<const char*, Strings> cases[] = {
      {"Frant. Pruský přišel dne 10. června 1920. Pak odešel.",
       {"Frant.|Pruský|přišel|dne|10.|června|1920|.", "Pak|odešel|."}},
      {"J. V. Sládek (čp. 12) dal 4.021,50 Kč. „Proč?“ řekl.",
       {"J.|V.|Sládek|(|čp.|12|)|dal|4.021,50|Kč|.", "„|Proč|?|“|řekl|."}},
      {"Vládl Karel IV. V Praze t.r. pršelo.", {"Vládl|Karel|IV|.", "V|Praze|t.r.|pršelo|."}},
      {"Am 3. Mai kam z. B. Dr. Meier. Er blieb.", {"Am|3.|Mai|kam|z.|B.|Dr.|Meier|.", "Er|blieb|."}},
      {"1990. gada 4. maijā runāja A. Gorbunovs. Tad balsoja.",
       {"1990.|gada|4.|maijā|runāja|A.|Gorbunovs|.", "Tad|balsoja|."}},
      {"Vt lk. 5, nt. Tartus 1918. a. algul. See jäi.", {"Vt|lk.|5|,|nt.|Tartus|1918.|a.|algul|.", "See|jäi|."}},
      {"Mr. O'Neil said \"No.\" See www.a.org/b, e.g. No. 5...",
       {"Mr.|O'Neil|said|\"|No|.|\"", "See|www.a.org/b|,|e.g.|No.|5|..."}},
      {"Rok 1916\nZa starostu obce zvolili občané pana\nJosefa Maca-\nlíka\n\nkonec",
       {"Rok|1916", "Za|starostu|obce|zvolili|občané|pana|Josefa|Maca-|líka", "konec"}}};
  for (const auto& [text, sentences] : cases) EXPECT_EQ(sentences_of({.text = text}), sentences);
}

TEST(Segment, FollowsTheEdgesOfEntities) {
  EXPECT_EQ(sentences_of({.text = "Hrad Ano. Ne stál. Brnem", .entities = {{{5, 12}, "X"}, {{20, 23}, "X"}}}),
            (Strings{"Hrad|Ano|.|Ne|stál|.", "Brn|em"}));
}

TEST(Segment, KeepsEveryCharacterOfRandomText) {
  const Strings pieces{"a",    "Ž", "Dr", "10", ".", ".",      " ",      " ",  "\n",
                       "\r\n", "-", "„",  "\"", ")", "\u030C", "\u00A0", "😀", "www."};
  for (int trial = 0; trial < 300; ++trial) {
    const Random random = Random(7).at(trial);
    data::Document document;
    for (int index = 0; index < 400; ++index) {
      const size_t begin = document.text.size();
      document.text += pieces[random.at(index).below(pieces.size())];
      if (index % 40 == 0) document.entities.push_back({{begin, begin}, "X"});
      if (index % 40 < 6) document.entities.back().bytes.end = document.text.size();
    }
    for (data::Entity& entity : document.entities) entity.bytes = data::trimmed(document.text, entity.bytes);
    std::erase_if(document.entities, [](const data::Entity& entity) { return entity.bytes.size() == 0; });
    data::segment(document);
    std::string joined;
    size_t entities = 0;
    for (size_t sentence = 0; sentence < document.sentences.size(); ++sentence) {
      const data::Range words = document.sentences[sentence];
      for (size_t word = words.begin; word < words.end; ++word) joined += document.word(word);
      for (const data::TaggedSpan& span : data::sentence_spans(document, sentence)) {
        ASSERT_LE(span.words.end, words.size());
        EXPECT_EQ(document.bytes_of({words.begin + span.words.begin, words.begin + span.words.end}),
                  document.entities[entities++].bytes);
      }
    }
    EXPECT_EQ(joined, data::without_white_space(document.text));
    EXPECT_EQ(entities, document.entities.size());
  }
}

TEST(Segment, CutsTextWithoutPunctuation) {
  std::string text;
  for (int word = 0; word < 400; ++word) text += "a ";
  EXPECT_EQ(sentences_of({.text = text}).size(), 3);
}

}  // namespace
}  // namespace kronika::testing
