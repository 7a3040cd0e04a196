#include <fmt/ranges.h>

#include "base/json.h"
#include "base/random.h"
#include "data/annotation/broken_words.h"
#include "data/annotation/layout.h"
#include "data/corpus/ocr/ocr_file.h"
#include "tests/annotation/documents.h"
#include "tests/annotation/pages.h"

namespace kronika::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string page_text(const std::string& xml) { return parsed(xml).at(0).text; }

data::Range bytes_in(const data::Document& document, std::string_view mention) {
  const size_t begin = document.text.find(mention);
  require(begin != std::string::npos, "{} is not in {}", mention, document.text);
  return {begin, begin + mention.size()};
}

/// "LINE X,Y WxH" for each line that holds a part of the mention.
Strings boxes_of(const data::Document& document, std::string_view mention) {
  Strings boxes;
  for (const auto& [bytes, line, box] : document.layout->locate(bytes_in(document, mention))) {
    const data::Box known = box.value();
    boxes.push_back(fmt::format("{} {},{} {}x{}", line + 1, known.x, known.y, known.width, known.height));
  }
  return boxes;
}

data::Document with_entities(const std::string& xml, const std::vector<std::pair<std::string, std::string>>& entities) {
  data::Document document = parsed(xml, {.annotated = false}).at(0);
  for (const auto& [mention, label] : entities) document.entities.push_back({bytes_in(document, mention), label, 0.5});
  data::sort_entities(document.entities);
  return document;
}

/// The words as the model sees them, with `/` between sentences.
std::string seen_words(data::Document document) {
  data::segment(document);
  const data::WholeWords whole = data::with_whole_words(document).value_or(data::WholeWords{document});
  std::string seen;
  for (const data::Range sentence : whole.document.sentences) {
    for (size_t word = sentence.begin; word < sentence.end; ++word) {
      seen.append(whole.spellings.contains(word) ? whole.spellings.at(word) : whole.document.word(word)) += ' ';
    }
    seen += '/';
  }
  return seen;
}

}  // namespace

TEST(Page, FollowsTheReadingOrderAndKeepsUnlistedRegions) {
  const std::string order = R"(<ReadingOrder><OrderedGroup><RegionRefIndexed index="10" regionRef="a"/>
      <UnorderedGroupIndexed index="2"><RegionRef regionRef="table"/><RegionRef regionRef="gone"/></UnorderedGroupIndexed>
      <RegionRefIndexed index="0" regionRef="b"/><RegionRefIndexed index="11" regionRef="b"/></OrderedGroup></ReadingOrder>)";
  EXPECT_EQ(page_text(page_xml(order + page_region("x", {"unlisted"}) + page_region("a", {"third"}) +
                               page_region("b", {"first"}) + "<TableRegion id='table'>" + page_region("c", {"second"}) +
                               "</TableRegion>")),
            "first\nsecond\nthird\nunlisted");
  EXPECT_EQ(page_text(page_xml("<TextRegion><TextLine index='1'>" + text_equiv("b") +
                               "</TextLine><TextLine index='0'>" + text_equiv("a") + "</TextLine></TextRegion>")),
            "a\nb");
}

TEST(Page, ReadsEachPieceOfTextOnceWhicheverLevelsHoldIt) {
  const auto word = [](std::string_view content, int x) {
    return fmt::format(R"(<Word><Coords points="{},0 {},9"/>{}</Word>)", x, x + 9, content);
  };
  const std::string glyphs = "<Glyph>" + text_equiv("v") + "</Glyph><Glyph>" + text_equiv("e") + "</Glyph>";
  const std::string shuffled = word(text_equiv("a"), 60) + word(text_equiv("Brně"), 40) + word(text_equiv("a"), 0) +
                               word(glyphs, 20) + text_equiv("a ve Brně a");
  const std::string from_words = word(text_equiv("Byl"), 0) + word(glyphs, 20);
  const std::string two_readings = text_equiv("worse", "index='2'") + text_equiv("Better", "index='1'");
  const data::Document page =
      parsed(page_xml("<TextRegion><TextLine>" + shuffled + "</TextLine><TextLine>" + from_words + "</TextLine>" +
                      text_equiv("Byl ve\na ve Brně a") + "</TextRegion><TextRegion><TextRegion><TextLine>" +
                      two_readings + "</TextLine></TextRegion>" + text_equiv("Better") +
                      "</TextRegion><TextRegion><Coords><Point x='3' y='4'/><Point x='7' y='9'/></Coords><TextLine/>" +
                      text_equiv("Only a re-\ngion") + "</TextRegion>"))
          .at(0);
  EXPECT_EQ(page.text, "Byl ve\na ve Brně a\nBetter\n\nOnly a region");
  EXPECT_THAT(boxes_of(page, "a ve"), ElementsAre("2 0,0 29x9"));
  EXPECT_THAT(boxes_of(page, "Brně a"), ElementsAre("2 40,0 29x9"));
  EXPECT_THAT(boxes_of(page, "region"), ElementsAre("4 3,4 4x5"));
}

TEST(Page, JoinsOnlyALetterAMarkAndALowerCaseLetter) {
  const auto joined = [](const Strings& lines) { return page_text(page_xml(page_region("r", lines))); };
  for (const std::string mark : {"-", "¬", "=", "„"}) {
    EXPECT_EQ(joined({"pan Maca" + mark + " ", " líka, starosta"}), "pan Macalíka,\nstarosta");
    for (const Strings& apart :
         {Strings{"Novák " + mark, "rolník"}, {"1914" + mark, "ano"}, {"Frýdek" + mark, "Místek"}}) {
      EXPECT_EQ(joined(apart), apart[0] + "\n" + apart[1]);
    }
  }
  EXPECT_EQ(joined({"Mo-", "ra-", "vičany-"}), "Moravičany-");
  EXPECT_EQ(joined({"Pra-", "ha- a"}), "Praha- a");
  EXPECT_THAT(boxes_of(parsed(page_xml(page_region("r", {"v Pra-", "ze"}))).at(0), "Praze"),
              ElementsAre("1 5,10 100x8", "2 5,20 100x8"));
}

TEST(Alto, AHyphenatedWordComesOnceWithBothBoxes) {
  const auto broken = [](std::string_view first, std::string_view second, std::string_view whole,
                         std::string_view hyp) {
    const auto part = [&](int number) {
      return whole.empty() ? "" : fmt::format(R"(SUBS_TYPE="HypPart{}" SUBS_CONTENT="{}")", number, whole);
    };
    return parsed(alto_xml(alto_block({alto_word("v", 0, 0) + alto_word(first, 50, 0, part(1)).append(hyp),
                                       alto_word(second, 0, 10, part(2)) + alto_word("dnes", 50, 10)})))
        .at(0);
  };
  const data::Document page = broken("Pra", "ha", "Praha", "<HYP CONTENT='-'/>");
  EXPECT_EQ(page.text, "v Praha\ndnes");
  EXPECT_THAT(boxes_of(page, "Praha"), ElementsAre("1 50,0 30x8", "2 0,10 30x8"));
  EXPECT_EQ(broken("Pra", "HA", "", "<HYP CONTENT='\u00AD'/>").text, "v PraHA\ndnes");
  EXPECT_EQ(broken("Pra¬", "ha;", "Praha;", "").text, "v Praha;\ndnes");
  EXPECT_EQ(broken("(Zuk-", "ker),", "Zucker", "<HYP/>").text, "v (Zucker),\ndnes");
  EXPECT_EQ(broken("Praha", "Praha", "Praha", "").text, "v Praha\ndnes");
  EXPECT_EQ(broken("Pra-", "ha", "", "").text, "v Praha\ndnes");
  // Its other part is on the next page, or a page number comes between.
  const std::string first = alto_word("Pra", 0, 0, "SUBS_TYPE='HypPart1' SUBS_CONTENT='Praha'") + "<HYP/>";
  EXPECT_EQ(page_text(alto_xml(alto_block({first}) + alto_block({alto_word("12", 0, 9)}))), "Pra-\n12");
}

TEST(Alto, OrdersBlocksAndSpacesWords) {
  const auto block = [](const char* word, const char* attributes) {
    return alto_block({alto_word(word, 0, 0)}, attributes);
  };
  const std::string blocks = block("a", "ID='a' IDNEXT='c'") + "<ComposedBlock>" + block("b", "ID='b'") +
                             "</ComposedBlock>" + block("c", "ID='c'");
  EXPECT_EQ(page_text(alto_xml(blocks)), "a\nc\nb");
  EXPECT_EQ(
      page_text(alto_xml(
          blocks,
          "<ReadingOrder><OrderedGroup><ElementRef REF='b'/><ElementRef REF='c'/></OrderedGroup></ReadingOrder>")),
      "b\nc\na");
  EXPECT_EQ(page_text(alto_xml(block("a", "ID='a' IDNEXT='b'") + block("b", "ID='b' IDNEXT='a'"))), "a\nb");
  const std::string touching = alto_word("T", 0, 0) + alto_word("ábor", 31, 0) + alto_word("je", 90, 0);
  EXPECT_EQ(page_text(alto_xml(alto_block({touching}))), "T ábor je");
  EXPECT_EQ(page_text(alto_xml(alto_block({touching + "<SP/>" + alto_word("tu", 120, 0)}))), "Tábor je tu");
}

TEST(Ocr, AnyWayOfSavingThePageGivesTheSameText) {
  const std::string xml = page_xml(page_region("r", {"Müller & <syn>", "Köln"}));
  const auto replaced = [](std::string text, std::string_view from, std::string_view to) {
    for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
      text.replace(at, from.size(), to);
    return text;
  };
  const std::string latin = replaced(replaced(replaced(xml, "UTF-8", "ISO-8859-1"), "ü", "\xFC"), "ö", "\xF6");
  std::string wide = "\xFF\xFE";
  for (const char byte : replaced(latin, "ISO-8859-1", "UTF-16")) wide.append({byte, '\0'});
  const std::string prefixed =
      replaced(replaced(replaced(replaced(xml, "<", "<p:"), "<p:/", "</p:"), "<p:?", "<?"), "xmlns", "xmlns:p");
  for (const std::string& saved :
       {"\xEF\xBB\xBF" + replaced(xml, "\n", "\r\n"), xml.substr(xml.find("<PcGts")), latin, wide, prefixed}) {
    data::Document page = data::parse_documents(saved, "PAGE.XML", {}).at(0);
    EXPECT_EQ(page.text, "Müller & <syn>\nKöln");
    page.entities.push_back({bytes_in(page, "Köln"), "místo"});
    EXPECT_THAT(mentions(parsed(data::render_ocr(page))), ElementsAre("Köln/místo"));
  }
}

TEST(Ocr, ABrokenPageIsNamedAndNoEntityIsResolved) {
  const Scratch scratch;
  const std::string xml = page_xml(page_region("r", {"a"}));
  EXPECT_ERROR(parsed(xml.substr(0, xml.size() - 20)), "in:3: damaged XML");
  EXPECT_ERROR(parsed(xml + xml.substr(xml.find("<PcGts"))), "in:5: damaged XML");
  EXPECT_ERROR(parsed(page_xml(page_region("r", {"Pra\xF8sk\xFD"}))), "in:3: the text is not UTF-8");
  EXPECT_ERROR(parsed("<?xml version='1.0'?><mets/>"), "in: this is not PAGE or ALTO");
  EXPECT_ERROR(
      parsed(fmt::format("<!DOCTYPE alto [<!ENTITY x SYSTEM 'file://{}'>]>", scratch.write("secret", "s").string()) +
             alto_xml(alto_block({"<String CONTENT='&x;'/>"}))),
      "declares XML entities");
  EXPECT_EQ(page_text("<!DOCTYPE alto SYSTEM 'missing.dtd'>" + alto_xml(alto_block({alto_word("a", 0, 0)}))), "a");
  constexpr int kDeep = 100000;
  const std::string opening = fmt::to_string(fmt::join(Strings(kDeep, "<TextRegion>"), ""));
  EXPECT_ERROR(parsed(page_xml(opening + fmt::to_string(fmt::join(Strings(kDeep, "</TextRegion>"), "")))),
               "nest deeper than 64");
}

TEST(Ocr, EntitiesGoIntoEachFormatsOwnPlaceAndComeBack) {
  const std::vector<std::pair<std::string, std::string>> entities{
      {"Jan Macalík", "Personal {names}"}, {"Macalík", "ps"}, {"Brně", "<g>"}};
  const std::string region = "<!-- note -->" + page_region("r", {"  Jan Maca-", "lík v Brně."});
  const std::string block =
      "<!-- note -->" + alto_block({alto_word("„Jan", 0, 0, "TAGREFS='own'") + alto_word("Maca", 50, 0) + "<HYP/>",
                                    alto_word("lík v Brně.", 0, 10)});
  const std::vector<std::pair<std::string, std::string>> cases{
      {page_xml(region), R"(custom="Personal\u0020\u007bnames\u007d {offset:2; length:9; continued:true;)"},
      {page_xml(region, "2010-03-19"), "<Comments>\nEntities in text 1 (rl1): Personal"},
      {alto_xml(block), R"(<NamedEntityTag ID="kronika_entity_2" TYPE="ps" LABEL="Macalík")"},
      {alto_xml(block, "<Tags><OtherTag ID='own'/></Tags>"), R"(TAGREFS="own kronika_entity_1")"},
      {alto_xml(block, "", ""), R"(<ALTERNATIVE PURPOSE="ps {offset:0; length:7;)"}};
  for (const auto& [xml, expected] : cases) {
    const data::Document tagged = with_entities(xml, entities);
    const std::string once = data::render_ocr(tagged);
    EXPECT_THAT(once, ::testing::AllOf(HasSubstr(expected), HasSubstr("<!-- note -->")));
    const data::Document back = parsed(once).at(0);
    EXPECT_EQ(back.text, tagged.text);
    EXPECT_EQ(back.entities, tagged.entities) << once;
    EXPECT_EQ(back.entities.at(0).score, 0.5);
    EXPECT_EQ(data::render_ocr(back), once);
    EXPECT_THAT(mentions(parsed(data::render_ocr(with_entities(once, {{"Jan", "pf"}})))), ElementsAre("Jan/pf"));
  }
}

TEST(Ocr, OtherProgramsEntitiesAreReadAndKept) {
  const std::string page = page_xml(
      "<TextRegion><TextLine custom='readingOrder {index:0;} textStyle {offset:0; length:1;} person {offset:2; "
      "length:3; continued:true;}'>" +
      text_equiv("u Jan") +
      "</TextLine><TextLine custom='readingOrder {index:1;} cut {offset:0 person {offset:0;length:3;continued:true;} "
      "place "
      "{offset:70; length:2;}'>" +
      text_equiv("Hus tu") + "</TextLine></TextRegion>");
  const std::string alto = alto_xml(alto_block({alto_word("u", 0, 0) + alto_word("Jan", 50, 0, "TAGREFS='t'"),
                                                alto_word("Hus", 0, 9, "TAGREFS='t'") + alto_word("tu", 50, 9)}),
                                    "<Tags><NamedEntityTag ID='t' TYPE='person' LABEL='Jan Hus'/></Tags>");
  for (const std::string& xml : {page, alto}) {
    EXPECT_THAT(mentions(parsed(xml)), ElementsAre("Jan\nHus/person"));
    EXPECT_THAT(mentions(parsed(data::render_ocr(with_entities(xml, {{"tu", "g"}, {"Jan\nHus", "person"}})))),
                ElementsAre("Jan\nHus/person", "tu/g"));
  }
}

TEST(BrokenWords, TheModelSeesThemAlikeInEveryForm) {
  const std::string expected = "pana Macalíka z Brna . /";
  EXPECT_EQ(seen_words(parsed("pana O\nMaca- B-p\nlíka I-p\nz O\nBrna B-g\n. O\n\n").at(0)), expected);
  for (const char* mark : {"¬", "„"}) {
    EXPECT_EQ(seen_words(parsed(fmt::format("pana O\nMaca O\n{} O\nlíka O\nz O\nBrna B-g\n. O\n\n", mark)).at(0)),
              expected);
  }
  for (const char* text :
       {"pana Maca-\nlíka z Brna.", "pana Maca=  \r\n\r\nlí¬\nka z Brna.", "pana Maca- líka z Brna."}) {
    EXPECT_EQ(seen_words({.text = text}), expected);
  }
  EXPECT_EQ(seen_words(parsed("Nord- O\nund O\nSüd B-g\ndas O\n„ O\nkleine O\n“ O\n\n").at(0)),
            "Nord- und Süd das „ kleine “ /");
  EXPECT_EQ(seen_words({.text = "Novák „ rolník - starosta"}), "Novák „ rolník - starosta /");
  EXPECT_THAT(data::find_word_breaks("Pra-\f\nha"), ::testing::IsEmpty());
  const std::string wrapped =
      "Toho roku tam seděli\ncelý týden naši milí\nsousedé z horního\nkonce naší obce, a to\npan starosta Jiří";
  EXPECT_EQ(sentences_of({.text = wrapped + "\n\nPřečkal"}), sentences_of({.text = wrapped + "\nPřečkal"}));
  EXPECT_THAT(sentences_of({.text = "Jiří\n\nPřečkal"}), ElementsAre("Jiří", "Přečkal"));
}

TEST(BrokenWords, RandomPagesGiveTheSameSentencesAsXmlAndAsTextAndKeepTheirEntities) {
  constexpr std::array kPieces{
      "Pra", "ha", "ž", "Dr", "10", ".", ",", "-", "„", "=", " ", " ", "dlouhá řada slov na řádku"};
  for (int seed = 0; seed < 400; ++seed) {
    Strings lines(1 + Random(seed).below(6), "");
    for (size_t line = 0; line < lines.size(); ++line) {
      const Random random = Random(seed).at(line);
      for (size_t piece = 0; piece <= random.below(7); ++piece)
        lines[line] += kPieces[random.at(piece).below(kPieces.size())];
      lines[line] = fmt::format("{}{}", data::stripped(lines[line]), random.at(9).below(2) == 0 ? "a-" : "X");
    }
    data::Document page = parsed(page_xml(page_region("r", lines))).at(0);
    const std::string text = fmt::to_string(fmt::join(lines, "\n"));
    ASSERT_EQ(seen_words(page), seen_words({.text = text})) << text;
    ASSERT_EQ(seen_words(page), seen_words({.text = page.text})) << text;
    data::Document plain{.text = text};
    data::segment(plain);
    std::string covered;
    for (const data::Range word : plain.words) covered += plain.slice(word);
    ASSERT_EQ(covered, data::without_white_space(text));

    data::Document words = page;
    data::segment(words);
    const size_t first = Random(seed).at(20).below(words.words.size());
    page.entities.push_back(
        {words.bytes_of({first, first + 1 + Random(seed).at(21).below(words.words.size() - first)}), "x"});
    ASSERT_EQ(parsed(data::render_ocr(page)).at(0).entities, page.entities) << text;
  }
}

TEST(Outputs, UsersTextStaysText) {
  const Documents documents{with_entities(page_xml(page_region("@r", {"=1+1 a <script>x;=2 \"", "Pra-", "ha"})),
                                          {{"=1+1", "+\"<b>"}, {"<script>", "g"}, {"Praha", "g"}})};
  const std::string csv = written(documents, data::Format::csv);
  EXPECT_THAT(csv,
              HasSubstr(R"("in","'+""<b>","'=1+1",0.5000,0,4,"'@rl1",5,10,100,8,"'=1+1 a <script>x;'=2 "" Praha")"));
  const std::string html = written(documents, data::Format::html);
  EXPECT_THAT(html, ::testing::Not(::testing::AnyOf(HasSubstr("<script"), HasSubstr("<b>"))));
  EXPECT_THAT(html, HasSubstr(R"(<li><bdi>&lt;script&gt;</bdi> <a href="#e2">1</a></li>)"));
  const Json line = Json::parse(written(documents, data::Format::jsonl));
  EXPECT_EQ(line["page"]["image"], "scan.jpg");
  EXPECT_EQ(line["entities"][2]["boxes"], Json::parse(R"([{"line":"@rl2","line_number":2,"box":[5,20,100,8]},
                                                          {"line":"@rl3","line_number":3,"box":[5,30,100,8]}])"));
}

TEST(Outputs, PagesStayInTheirFolderAndNoneReplacesAnother) {
  const Scratch scratch;
  Documents pages(3, parsed(page_xml(page_region("r", {"a"}))).at(0));
  pages[0].id = "../../a.xml";
  pages[1].id = pages[2].id = "/b/c.xml";
  write_all(pages, {.output = scratch / "out", .format = data::Format::page});
  Strings ids;
  for (const data::Document& page : data::read_documents(scratch / "out", {})) ids.push_back(page.id);
  EXPECT_THAT(ids, ElementsAre("_./_./a.xml", "b/c.xml", "b/c~2.xml"));
  EXPECT_ERROR(write_all(pages, {.output = scratch / "other", .format = data::Format::alto}),
               "alto is written only for");
  EXPECT_ERROR(write_all(pages, {.output = scratch / "one.xml"}), "several pages are written as a folder");
  EXPECT_ERROR(write_all(pages, {.output = scratch / "out/b", .format = data::Format::page, .overwrite = true}),
               "holds other files");
}

TEST(Outputs, PredictionsComeBackFromLabelStudioAsTrainingData) {
  const Scratch scratch;
  const data::Document page = with_entities(page_xml(page_region("r", {"Jan žil v Brně", "a jinde"})), {{"Brně", "g"}});
  write_all(
      {page, page},
      {.output = scratch / "tasks.json", .format = data::Format::label_studio, .model = "m", .labels = {"p", "<g"}});
  EXPECT_THAT(
      read_file(scratch / "tasks.config.xml"),
      ::testing::ContainsRegex(R"(name="label" toName="text".*"p".*"&lt;g".*"g".*<Text name="text" value="\$text")"));
  Json tasks = Json::parse(read_file(scratch / "tasks.json"));
  EXPECT_EQ(tasks[0]["predictions"][0]["model_version"], "m");
  // A person accepts the first task's prediction and adds a span with a stray space. Nobody opens the second.
  Json result = tasks[0]["predictions"][0]["result"];
  result.push_back({{"value", {{"start", 0}, {"end", 4}, {"labels", {"p"}}}}});
  tasks[0]["annotations"] = Json::array({{{"result", result}}});
  EXPECT_THAT(mentions(parsed(tasks.dump())), ElementsAre("Jan/p", "Brně/g"));
}

}  // namespace kronika::testing
