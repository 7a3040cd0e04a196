#include <fmt/ranges.h>

#include "tests/data/fixtures.h"
#include "tests/support/process.h"

namespace kronika::data {
namespace {

using testing::Outcome;

class DataCommands : public ::testing::Test {
 protected:
  /// Runs a shell line in the scratch folder, which holds the tokenizer tok/ and the text demo.txt.
  Outcome shell(const std::string& line) const {
    const Path programs = Path(testing::kronika_command({}).front()).parent_path();
    return testing::Process(
               {"bash", "-c", R"(cd "$1" && PATH="$2:$PATH" && )" + line, "bash", scratch.path(), programs})
        .wait();
  }

  void SetUp() override {
    std::filesystem::copy(demo_tokenizer_folder(), scratch / "tok");
    std::filesystem::copy(demo_text(), scratch / "demo.txt");
  }

  void expect_refusal(const std::string& line, int status, const std::string& message) const {
    const auto entries = [this] { return std::ranges::distance(std::filesystem::directory_iterator(scratch.path())); };
    const auto before = entries();
    const Outcome outcome = shell(line);
    EXPECT_EQ(outcome.status, status) << line;
    EXPECT_THAT(outcome.errors, HasSubstr(message)) << line;
    EXPECT_EQ(std::ranges::count(outcome.errors, '\n'), 1) << outcome.errors;
    EXPECT_EQ(outcome.output, "") << line;
    EXPECT_EQ(entries(), before) << line;
  }

  Scratch scratch;
};

TEST_F(DataCommands, EncodePrintsALineOfIdsForEachLine) {
  const Outcome outcome = shell(R"(printf 'Starosta obce <mask>\r\n\nRok' | kronika tokenizer encode --tokenizer tok)");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.output, fmt::format("{}\n\n{}\n", fmt::join(demo_tokenizer().encode("Starosta obce <mask>"), " "),
                                        fmt::join(demo_tokenizer().encode("Rok"), " ")));
}

TEST_F(DataCommands, ResultsDoNotDependOnThreadsOrPipes) {
  std::string corpus;
  for (int i = 0; i < 4000; ++i) corpus += random_text(Random(i), {"a", "b", "ř", "e", " ", "1", "\n"}, 500);
  scratch.write("big.txt", corpus);
  const Outcome outcome = shell(R"(set -e
    kronika tokenizer train big.txt --vocab-size 2000 --threads 1 -o one
    kronika tokenizer train - --vocab-size 2000 --threads 4 -o four < big.txt
    diff -r one four
    kronika tokenizer encode --tokenizer one big.txt --threads 1 > ids
    kronika tokenizer encode --tokenizer one <(cat big.txt) --threads 4 | cmp - ids)");
  EXPECT_EQ(outcome.status, 0) << outcome.errors << outcome.output;
}

TEST_F(DataCommands, BadInputGetsOneLineAndLeavesNothing) {
  scratch.write("empty.txt", "");
  scratch.write("latin2.txt", "a\nP\xF8\xEDli\xB9\n");
  std::filesystem::create_directory(scratch / "bare");
  for (const std::string command : {"kronika tokenizer train -o out ", "kronika prepare --tokenizer tok -o out ",
                                    "kronika tokenizer encode --tokenizer tok "}) {
    expect_refusal(command + "latin2.txt missing.txt", 1, "missing.txt: cannot read");
    expect_refusal(command + "demo.txt empty.txt", 1, "empty.txt: the file is empty");
    expect_refusal(command + "latin2.txt", 1, "latin2.txt:2: not UTF-8");
    expect_refusal(command + "bare", 1, "bare: the folder holds no files");
    expect_refusal(command + "-", 1, "standard input: the input is empty");
    expect_refusal(command + "demo.txt --threads 0", 2, "--threads");
  }
}

TEST_F(DataCommands, AFaultLateInTheCorpusLeavesNothing) {
  const std::string good = repeated("Zima byla dlouhá a tuhá.\n", 40'000);
  scratch.write("late.txt", good + "\xFF\n" + good + "\xFF\n");
  scratch.write("zeros.txt", good + std::string(100, '\0'));
  scratch.write("blank.txt", "\n \t\n");
  const std::string prepare = "kronika prepare --tokenizer tok -o out --threads 4 ";
  expect_refusal(prepare + "late.txt", 1, "late.txt:40001: not UTF-8");
  expect_refusal(prepare + "zeros.txt", 1, "zeros.txt:40001: a NUL byte");
  expect_refusal(prepare + "demo.txt blank.txt", 1, "blank.txt: the input is empty");
  expect_refusal("ulimit -f 100 && " + prepare + "late.txt", 1, "train.ids: cannot write");
}

TEST_F(DataCommands, ImpossibleSettingsAreWrongUsage) {
  const std::string prepare = "kronika prepare demo.txt --tokenizer tok -o out ";
  expect_refusal("kronika tokenizer train demo.txt -o out --vocab-size 260", 2, "at least 261");
  expect_refusal(prepare + "--length 2", 2, "at least 3");
  expect_refusal(prepare + "--validation-share 0", 2, "above 0");
  expect_refusal(prepare + "--validation ./demo.txt", 2, "nothing to train on");
  expect_refusal(prepare + "--validation demo.txt --validation-share 0.1", 2, "not both");
}

TEST_F(DataCommands, ACorpusTooSmallForTheVocabularySaysSo) {
  const Outcome outcome = shell("echo '<mask> ab' | kronika tokenizer train - --vocab-size 12000 -o out");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.errors, HasSubstr("too small for 12000 tokens: at 266"));
  EXPECT_EQ(Tokenizer::load(scratch / "out").encode("mask").size(), 1);
}

TEST_F(DataCommands, OnlyAnEarlierResultIsOverwrittenAndOnlyOnRequest) {
  for (const std::string command : {"kronika tokenizer train demo.txt --vocab-size 300 -o out",
                                    "kronika prepare demo.txt --tokenizer tok -o out"}) {
    EXPECT_EQ(shell(command).status, 0);
    expect_refusal(command, 1, "--overwrite");
    EXPECT_EQ(shell(command + " --overwrite").status, 0);
    scratch.write("out/model.safetensors", "precious");
    expect_refusal(command + " --overwrite", 1, "also holds model.safetensors");
    EXPECT_EQ(read_file(scratch / "out/model.safetensors"), "precious");
    std::filesystem::remove_all(scratch / "out");
  }
}

}  // namespace
}  // namespace kronika::data
