#include "base/options.h"

#include "tests/support/scratch.h"

namespace kronika {

struct OptionsTest : ::testing::Test {
  OptionsTest() {
    options.add("learning_rate", rate, "", kPositive);
    options.add("steps", steps, "", kPositive);
    options.add("name", name, "");
    options.add("files", files, "");
    options.add("overwrite", overwrite, "");
    options.add_duration("time_limit", limit, "");
  }
  void read(std::string_view yaml) { options.read_yaml(scratch.write("run.yaml", yaml)); }

  testing::Scratch scratch;
  double rate = 1;
  std::optional<int64_t> steps;
  std::string name;
  std::vector<Path> files;
  bool overwrite = false;
  double limit = 60;
  Options options;
};

TEST_F(OptionsTest, ReadsAFileAsPeopleSaveIt) {
  read(
      "\xEF\xBB\xBF# a run\r\n\r\nLearning-Rate: 1e-3\r\nsteps: 12_000\r\nfiles: [a, b c]\r\noverwrite: "
      "Yes\r\ntime_limit: 23:30:00\r\n");
  EXPECT_EQ(rate, 1e-3);
  EXPECT_EQ(steps, 12000);
  EXPECT_EQ(files, (std::vector<Path>{"a", "b c"}));
  EXPECT_TRUE(overwrite);
  EXPECT_EQ(limit, 84600);
}

TEST_F(OptionsTest, FlagsWin) {
  options.all().front().set("0.5", "--learning-rate");
  read("learning_rate: 2\nsteps: 3\n");
  EXPECT_EQ(rate, 0.5);
  EXPECT_EQ(steps, 3);
}

TEST_F(OptionsTest, MistakesNameTheirLine) {
  EXPECT_ERROR(read("name: x\nlerning_rate: 1\n"),
               "run.yaml:2: lerning_rate: unknown key; did you mean learning_rate?");
  EXPECT_ERROR(read("steps: 0\n"), "run.yaml:1: steps: must be above 0, not 0");
  EXPECT_ERROR(read("steps: 1.5\n"), "\"1.5\" is not a whole number");
  EXPECT_ERROR(read("steps: 99999999999999999999\n"), "too large");
  EXPECT_ERROR(read("learning_rate: 0,001\n"), "\"0,001\" is not a number");
  EXPECT_ERROR(read("learning_rate: nan\n"), "is not a number");
  EXPECT_ERROR(read("steps:\n"), "expected one value");
  EXPECT_ERROR(read("steps: 1\nsteps: 2\n"), "run.yaml:2: steps: the key is given twice");
  EXPECT_ERROR(read("steps: [1\n"), "not valid YAML");
  EXPECT_ERROR(read(""), "expected lines of the form");
}

TEST_F(OptionsTest, WhatIsWrittenReadsBack) {
  rate = 0.1 + 0.2;
  name = "a: \"b\" #c";
  limit = 0.25;
  files = {"/a b", "/c"};
  const std::string yaml = options.yaml();
  rate = limit = 1;
  name.clear();
  files.clear();
  read(yaml);
  EXPECT_EQ(rate, 0.1 + 0.2);
  EXPECT_EQ(name, "a: \"b\" #c");
  EXPECT_EQ(limit, 0.25);
  EXPECT_EQ(files, (std::vector<Path>{"/a b", "/c"}));
  EXPECT_FALSE(steps);
}

}  // namespace kronika
