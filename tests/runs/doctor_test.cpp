#include "tests/runs/workspace.h"

namespace kronika::testing {
using ::testing::ContainsRegex;

struct Doctor : Workspace {
  Outcome doctor(const Words& more) {
    Words words = arguments("run", more);
    words.front() = "doctor";
    return run_kronika(words);
  }
};

TEST_F(Doctor, ChecksEverythingOnceAndWritesNothing) {
  const Outcome outcome = doctor({"--ranks", "2"});
  EXPECT_EQ(outcome.status, 0) << outcome.errors;
  EXPECT_THAT(outcome.output,
              ::testing::MatchesRegex("ok +machine[^\n]*\nok +GPUs[^\n]*\nok +data[^\n]*\nwarn +recipe[^\n]*\n"
                                      "ok +disk[^\n]*\nok +run folder +a new run\nok +kernels[^\n]*\n"
                                      "ok +all-reduce +MPI[^\n]*\nok +memory[^\n]*\nok +run time +about[^\n]*\n"));
  EXPECT_FALSE(std::filesystem::exists(scratch / "run"));
}

TEST_F(Doctor, AFailedCheckDoesNotHideTheOthers) {
  const Outcome without_data = doctor({"--data", scratch / "absent"});
  EXPECT_EQ(without_data.status, 1);
  EXPECT_THAT(without_data.output, ContainsRegex("FAIL +data.*ok +kernels"));
  finish("run");
  EXPECT_THAT(doctor({"--seed", "3"}).output, ContainsRegex("FAIL +run folder[^\n]*seed was 0, now 3.*ok +run time"));
  EXPECT_THAT(doctor({"--layers", "1000", "--hidden-size", "4096"}).output,
              ContainsRegex("FAIL +devices[^\n]*of memory is usable"));
}

}  // namespace kronika::testing
