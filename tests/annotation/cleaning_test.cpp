#include <fmt/ranges.h>

#include "base/json.h"
#include "base/random.h"
#include "data/annotation/parsing.h"
#include "tests/annotation/documents.h"
#include "tests/annotation/pages.h"
#include "tests/support/process.h"

namespace kronika::testing {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

struct Cleaning : ::testing::Test {
  /// Lines that no other seed has.
  static Strings body(uint64_t seed, size_t count = 10) {
    Strings lines(count);
    for (size_t line = 0; line < count; ++line) {
      for (int letter = 0; letter < 30; ++letter) {
        lines[line] += letter % 6 == 3 ? ' ' : static_cast<char>('a' + Random(seed).at(line).at(letter).below(26));
      }
    }
    return lines;
  }
  static std::string paragraph(const Strings& lines) { return fmt::format("{}\n", fmt::join(lines, " ")); }

  void add(const std::string& regions) { scratch.write(fmt::format("in/{:03}.xml", pages++), page_xml(regions)); }

  Outcome corpus(const Strings& more = {}, const Path& input = "in") {
    Strings words{"corpus", scratch / input, "--rejected", scratch / "rejected", "--overwrite"};
    words.insert(words.end(), more.begin(), more.end());
    return run_kronika(words);
  }
  /// The texts that a filter removed in the last run.
  Strings rejected(std::string_view filter) {
    Strings texts;
    const std::string content = read_file(scratch / "rejected");
    for (data::Lines lines(content); const auto line = lines.next();) {
      const Json removal = Json::parse(*line);
      if (removal["filter"] == filter) texts.push_back(removal["text"]);
    }
    return texts;
  }

  Scratch scratch;
  int pages = 0;
};

TEST_F(Cleaning, RemovesUnsureRegionsShortPagesAndCopies) {
  add(page_region("a", body(1), "0.65") + page_region("b", {"šum", "a šum"}, "0.64") +
      page_region("c", {"bez jis-", "toty"}));
  add(page_region("a", body(2, 8)));
  add(page_region("a", body(3, 9)));
  add(page_region("other", body(3, 9), "0.9"));
  add("<TextRegion>" + text_equiv("jen oblast") + "</TextRegion>");
  add("");
  const Outcome outcome = corpus();
  EXPECT_EQ(outcome.output, paragraph(body(1)) + "bez jistoty\n\n" + paragraph(body(3, 9)) + "\njen oblast\n");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.errors, HasSubstr("removed 1 regions under 0.65 (11 B)\n    000.xml (0.64): \"šum a šum\""));
  EXPECT_THAT(outcome.errors, HasSubstr("kept 3 of 6 pages"));
  EXPECT_THAT(rejected("short"), ElementsAre(data::stripped(paragraph(body(2, 8)))));
  EXPECT_THAT(rejected("duplicate"), ElementsAre(data::stripped(paragraph(body(3, 9)))));

  const std::string all = corpus({"--no-filter"}).output;
  EXPECT_EQ(all.size(), outcome.output.size() + paragraph(body(2, 8)).size() + paragraph(body(3, 9)).size() + 14);
  scratch.write("again.txt", all);
  EXPECT_EQ(corpus({"--no-filter"}, "again.txt").output, all);
}

TEST_F(Cleaning, NoWordIsJoinedAcrossWhatWasRemoved) {
  add(page_region("a", {"Pra-"}) + page_region("b", body(1), "0.1") + page_region("c", {"jinde"}));
  EXPECT_EQ(corpus().output, "Pra-\njinde\n");
}

TEST_F(Cleaning, RemovesHeadersPageNumbersAndStampsButNotWhatTheTextRepeats) {
  for (int page = 0; page < 30; ++page) {
    Strings lines = body(page, 14);
    lines[page % 14] = page % 2 == 0 ? "Olomoucké divadlo sehrálo v Městském domě" : lines[0] + " x";
    const std::string stamp = page == 20 ? "© Státni okresní archiv Přerov, všechna práva vyhrazcna"
                                         : "© Státní okresní archiv Přerov, všechna práva vyhrazena";
    add(page_region("h", {page % 3 == 0 ? std::to_string(1900 + page) : fmt::format("- {} -", page),
                          page % 2 == 0 ? fmt::format("Kronika {}", page) : "OBEC LHOTA"}) +
        page_region("a", lines) + page_region("s", {stamp}));
  }
  const std::string kept = corpus().output;
  EXPECT_THAT(kept,
              Not(::testing::AnyOf(HasSubstr("©"), HasSubstr("Kronika"), HasSubstr("LHOTA"), HasSubstr("- 13 -"))));
  EXPECT_THAT(kept, HasSubstr("1915\n"));
  EXPECT_THAT(rejected("repeated"), ::testing::Each(Not(HasSubstr("divadlo"))));
  EXPECT_EQ(rejected("repeated").size(), 30 + 30 + 20);
  EXPECT_EQ(corpus({"--threads", "3"}).output, corpus({"--threads", "1"}).output);
}

TEST_F(Cleaning, AFormKeepsItsLinesAndPlainTextLosesItsStamps) {
  for (int page = 0; page < 8; ++page) {
    Strings lines = body(0);
    for (std::string& line : lines) line += std::to_string(page);
    add(page_region("a", lines));
    scratch.write(fmt::format("texts/{}.txt", page),
                  fmt::format("{}\r\n\r\nNaskenoval archiv\r\n", fmt::join(body(page), "\r\n")));
  }
  corpus();
  EXPECT_THAT(rejected("repeated"), ::testing::IsEmpty());
  const std::string kept = corpus({}, "texts").output;
  EXPECT_THAT(rejected("repeated"), ::testing::ElementsAreArray(Strings(8, "Naskenoval archiv")));
  EXPECT_THAT(kept, ::testing::StartsWith(fmt::format("{}\n\n{}\n", fmt::join(body(0), "\n"), body(1)[0])));
}

TEST_F(Cleaning, RemovesOtherLanguagesAndOutlyingEntropiesOnRequest) {
  const std::string czech =
      "Toho roku byla v naší obci postavena nová škola a starosta pozval všechny občany na slavnost.";
  const std::string german =
      "In diesem Jahre wurde eine neue Schule gebaut, und der Bürgermeister lud alle Einwohner zum Fest.";
  scratch.write("in/cs.txt", czech);
  scratch.write("in/de.txt", german);
  EXPECT_EQ(corpus({"--like", source_path("examples/demo/chronicle.txt")}).output, czech + "\n");
  EXPECT_THAT(rejected("language"), ElementsAre(german));
  EXPECT_THAT(corpus({"--like", scratch / "in/cs.txt"}).errors, HasSubstr("too little text"));

  scratch.write("in/low.txt", "aaaa aaaa aaaa");
  scratch.write("in/high.txt", "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789");
  EXPECT_EQ(corpus({"--entropy", "25,75"}).output, czech + "\n\n" + german + "\n");
  EXPECT_EQ(corpus({"--entropy", "0,100"}).output, corpus().output);
  EXPECT_EQ(corpus({"--entropy", "90,10"}).status, 2);
}

TEST_F(Cleaning, BrokenFilesAreNamedAndTheRestIsReadFromFoldersAndArchivesAlike) {
  for (int page = 0; page < 20; ++page) add(page_region("a", body(page)));
  scratch.write("in/mets.xml", "<mets/>");
  scratch.write("in/000.jpg", "\xFF\xD8");
  const Outcome whole = corpus();
  EXPECT_EQ(whole.status, 0);
  EXPECT_THAT(whole.errors, HasSubstr("mets.xml: a file that is not PAGE or ALTO is skipped"));
  scratch.write("in/005x.xml", "<PcGts><Page>");
  scratch.write("in/006x.xml", "");
  scratch.write("in/007x.txt", "Pra\xF8sk\xFD");
  // CMake is the one archiver that the build is sure to have.
  Process({"bash", "-c", R"(cd "$1/in" && "$0" -E tar cJf ../in.tar.xz * && "$0" -E tar cf ../in.zip --format=zip * &&
                            "$0" -E tar cf ../in.tar 00[0-4].xml && head -c 9000 ../in.tar >../cut.tar)",
           KRONIKA_CMAKE, scratch.path()})
      .wait();
  for (const char* input : {"in", "in.tar.xz", "in.zip"}) {
    const Outcome outcome = corpus({}, input);
    EXPECT_EQ(outcome.output, whole.output) << input;
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.errors,
                ::testing::ContainsRegex("005x.xml:1: damaged.*006x.xml:1: damaged.*007x.txt:1: not UTF-8.*skipped 3"));
  }
  const Outcome cut = run_kronika({"corpus", scratch / "cut.tar", scratch / "in/019.xml"});
  EXPECT_THAT(cut.output,
              ::testing::AllOf(::testing::StartsWith(paragraph(body(0))), ::testing::EndsWith(paragraph(body(19)))));
  EXPECT_THAT(cut.errors, ::testing::ContainsRegex("cut.tar.*damaged or cut short.*skipped 1"));
  EXPECT_THAT(corpus({}, "missing").errors, HasSubstr("missing: cannot read"));
}

TEST_F(Cleaning, ALongTextGoesThroughInPiecesUnchanged) {
  std::string text;
  for (int document = 0; text.size() < 5'000'000; ++document) {
    text +=
        fmt::format("{}{} {}\n{}\n", document > 0 ? "\n" : "", document, std::string(9000, 'a'), std::string(700, 'b'));
  }
  scratch.write("long.txt", text);
  EXPECT_TRUE(corpus({"--no-filter"}, "long.txt").output == text);
  scratch.write("long.txt", text + "\xFF");
  EXPECT_THAT(corpus({}, "long.txt").errors,
              HasSubstr(fmt::format("long.txt:{}: not UTF-8", std::ranges::count(text, '\n') + 1)));
}

}  // namespace kronika::testing
