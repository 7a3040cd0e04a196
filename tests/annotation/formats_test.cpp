#include "tests/annotation/documents.h"
#include "tests/support/process.h"

namespace kronika::testing {
namespace {

using data::Format;

TEST(Cnec, BothFormsNestAndSkipAuxiliaryMarks) {
  const Strings expected{"Ann Suba/P", "Ann/pf", "Suba/ps", "A & B/if"};
  EXPECT_EQ(mentions(parsed("<P<pf Ann> <ps Suba>> , <s PP>\n<if<cap A> &amp; B>\n")), expected);
  EXPECT_EQ(mentions(parsed("<doc>\n<ne type=\"P\"><ne type=\"pf\">Ann</ne> <ne type=\"ps\">Suba</ne></ne>\n"
                            "<ne type=\"if\"><ne type=\"cap\">A</ne> &amp; B</ne>\n</doc>")),
            expected);
  EXPECT_ERROR(parsed("<gu Brno>\n<P<pf Ann>\n"), "in:2: an entity is still open");
  EXPECT_ERROR(parsed("<doc>\n<ne type=\"P\">a\n</doc>"), "in:3: damaged XML");
  std::string deep;
  for (int level = 0; level < 100; ++level) deep += "<a";
  EXPECT_ERROR(parsed(deep + " x>"), "deeper than 32");
}

TEST(Brat, ChecksMentionsAndJoinsFragmentsAtLineEnds) {
  const auto brat = [](const char* annotations) {
    return data::parse_documents(annotations, "a.ann", {}, "Žil Jan\r\nHus");
  };
  EXPECT_EQ(mentions(brat("T1\tPER 4 7;9 12\tJan Hus\nA1\tSure T1\n")), Strings{"Jan\r\nHus/PER"});
  EXPECT_ERROR(brat("T1\tPER 5 8\tJan\n"), "a.ann:1: the offsets of \"Jan\" point at");
  EXPECT_ERROR(brat("T1\tPER 4 99\tJan\n"), "which has 12 characters");
}

TEST(Jsonl, OffsetsCountCodePoints) {
  const std::string line =
      R"({"id":"a","text":"😀 Žižka","entities":[{"start":2,"end":7,"label":"p","text":"Žižka","score":0.5}]})"
      "\n";
  EXPECT_EQ(mentions(parsed(line)), Strings{"Žižka/p"});
  EXPECT_EQ(written(parsed(line), Format::jsonl), line);
  EXPECT_EQ(mentions(parsed(R"({"text":"a","entities":[{"start":0.0,"end":1.0,"label":"p"}]})")), Strings{"a/p"});
  EXPECT_ERROR(parsed(line + R"({"text":"a"})"), "in:2: \"entities\" is missing");
  EXPECT_ERROR(parsed(R"({"text":"a b","entities":[],"sentences":[[0,1]]})"), "must cover the text");
}

TEST(LabelStudio, AFullExportGivesTheGroundTruthOfAnnotatedTasks) {
  const Documents documents = parsed(R"([{"id":1,"data":{"text":"v Brně "},"annotations":[
    {"ground_truth":true,"result":[{"type":"relation"},{"value":{"start":1,"end":7,"labels":["g","i"]}}]},
    {"result":[]}]}, {"id":2,"data":{"text":"not done"},"annotations":[{"was_cancelled":true,"result":[]}]}])");
  EXPECT_EQ(documents.size(), 1);
  EXPECT_EQ(mentions(documents), (Strings{"Brně/g", "Brně/i"}));
}

TEST(LabelStudio, TextsNamedByUrlComeFromAFolder) {
  const Scratch scratch;
  scratch.write("pages/Č/1.txt", "v Brně");
  scratch.write("pages/D/1.txt", "another");
  const char* flat = R"([{"text":"http://example.invalid/%C4%8C/1.txt","ner":[{"start":2,"end":6,"labels":["g"]}]}])";
  EXPECT_ERROR(parsed(flat), "--texts");
  EXPECT_EQ(mentions(parsed(flat, {.texts = scratch / "pages"})), Strings{"Brně/g"});
}

TEST(Writers, EveryFormatGivesBackNestedEntities) {
  const Documents documents = parsed("<P<pf Jan> <ps Žižka>> &lt; # \" v <gu Táboře> .\nNic .\n");
  using enum Format;
  for (const Format format : {conll, conllu, germeval, hipe, cnec, cnec_xml, brat, label_studio, estner, jsonl}) {
    const Scratch scratch;
    write_all(documents, {.output = scratch / "out", .format = format});
    const Documents back = data::read_documents(scratch / "out", {.column = format == hipe ? "2,NE-NESTED" : ""});
    EXPECT_EQ(mentions(back), mentions(documents)) << name_of(format);
    EXPECT_EQ(sentences_of(back.at(0)), sentences_of(documents[0])) << name_of(format);
    EXPECT_EQ(back[0].consecutive, format == brat) << name_of(format);
  }
}

TEST(Writers, RefuseWhatTheyCannotHoldAndLeaveNoFile) {
  const Documents crossing{{.text = "a b c", .entities = {{{0, 3}, "X"}, {{2, 5}, "two words"}}}};
  const Scratch scratch;
  EXPECT_ERROR(write_all(crossing, {.output = scratch / "out.conll"}), "it crosses the end of another");
  EXPECT_ERROR(write_all(crossing, {.output = scratch / "out", .format = Format::brat}), "rename it with --labels");
  EXPECT_TRUE(std::filesystem::is_empty(scratch.path()));
  EXPECT_EQ(mentions(parsed(written(crossing, Format::conllu))), mentions(crossing));
  EXPECT_ERROR(written(parsed("<A<B<C x>>>"), Format::germeval), "it lies inside 2 others");
  EXPECT_ERROR(write_all(crossing, {.output = scratch.write("old.jsonl", "kept")}), "--overwrite");
  EXPECT_EQ(read_file(scratch / "old.jsonl"), "kept");
}

TEST(Corpus, ReadsFoldersAndArchivesWithSettingsOfTheirOwn) {
  const Scratch scratch;
  scratch.write("c/a.conll", "Brno B-LOC\n");
  scratch.write("c/LICENSE", "Free to use.\n");
  scratch.write("c/ž.ann", "T1\tPER 0 3\tJan\n");
  scratch.write("c/ž.txt", "Jan");
  const std::string archive = scratch / "c.tgz";
  ASSERT_EQ(Process({"/bin/sh", "-c", "tar czf $0 -C $1 c/ž.txt c/a.conll c/LICENSE c/ž.ann", archive, scratch.path()})
                .wait()
                .status,
            0);
  for (const Path& corpus : {scratch / "c", Path(archive)}) {
    EXPECT_EQ(mentions(data::read_documents(corpus, {})), (Strings{"Brno/LOC", "Jan/PER"}));
  }
  EXPECT_EQ(mentions(data::read_documents(scratch / "c/ž.txt", {})), Strings{"Jan/PER"});
  EXPECT_EQ(mentions(data::read_documents(archive + "::--column=2::PER=p,*=", {.labels = data::LabelMap("p=q")})),
            Strings{"Jan/q"});
  EXPECT_ERROR(data::read_documents(scratch / "c/LICENSE", {}), "no known format");
}

TEST(LabelMap, RenamesMergesAndDrops) {
  const auto mapped = [](const std::string& rules) {
    return mentions(parsed("<C<P<pf Jan> <ps Hus>> <gu<gc Brno>>>", {.labels = data::LabelMap(rules)}));
  };
  EXPECT_EQ(mapped("gu+gc=LOC, P=PER, *="), (Strings{"Jan Hus/PER", "Brno/LOC"}));
  EXPECT_EQ(mapped("cnec"), (Strings{"Jan Hus/p", "Jan/p", "Hus/p", "Brno/g"}));
  EXPECT_EQ(mapped("outermost,cnec"), (Strings{"Jan Hus/p", "Brno/g"}));
  const Scratch scratch;
  EXPECT_EQ(mapped("@" + scratch.write("map", "# people\np*=name, given\n*=\n").string()),
            (Strings{"Jan/name, given", "Hus/name, given"}));
  EXPECT_ERROR(mapped("outmost"), "is no rule");
}

}  // namespace
}  // namespace kronika::testing
