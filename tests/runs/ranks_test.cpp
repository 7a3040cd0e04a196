#include <csignal>

#include "tests/runs/workspace.h"

namespace kronika::testing {
using ::testing::DoubleNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;

struct Ranks : Workspace {
  /// Starts an endless run, and returns once it has saved.
  std::unique_ptr<Process> start(const Words& more) {
    auto process = std::make_unique<Process>(command + arguments("run", endless + more));
    await_steps(*process, "run", metric("run", "step").size() + 14);
    return process;
  }
  std::vector<int> ranks() { return find_ranks(scratch / "run"); }
  void expect_all_gone_and_resumable() {
    await([this] { return ranks().empty(); });
    ASSERT_FALSE(checkpoints("run").empty());
    const Outcome outcome = pretrain("run", endless + Words{"--time-limit", "0.001"});
    EXPECT_EQ(outcome.status, 75);
    EXPECT_THAT(outcome.errors, HasSubstr("going on after step"));
  }

  const Words endless{"--steps", "1000000", "--log-every", "1", "--checkpoint-every", "3"};
};

TEST_F(Ranks, OneTwoAndFourGiveTheSameLossesAndLearningRates) {
  // With a batch of 3, one of four ranks has no sample at all.
  for (const auto& [batch, count] : {std::pair("7", "2"), {"7", "4"}, {"3", "4"}}) {
    const std::string one = std::string("one") + batch;
    const std::string many = std::string("many") + batch + count;
    finish(one, {"--batch-size", batch, "--precision", "fp32"});
    finish(many, {"--batch-size", batch, "--precision", "fp32", "--ranks", count});
    EXPECT_EQ(metric(many, "learning_rate"), metric(one, "learning_rate"));
    for (const char* key : {"loss", "gradient_norm", "validation_loss"}) {
      EXPECT_THAT(metric(many, key), Pointwise(DoubleNear(1e-4), metric(one, key))) << key;
    }
  }
}

TEST_F(Ranks, ARunBegunOnFourEndsOnOne) {
  const Words flags{"--steps", "300", "--precision", "fp32"};
  finish("unbroken", flags);
  Process process(command + arguments("run", flags + Words{"--ranks", "4"}));
  await_steps(process, "run", 3);
  kill(process.id(), SIGTERM);
  const Outcome outcome = process.wait();
  ASSERT_EQ(outcome.status, 75) << outcome.errors;
  finish("run", flags);
  EXPECT_THAT(metric("run", "loss"), Pointwise(DoubleNear(1e-3), metric("unbroken", "loss")));
}

TEST_F(Ranks, ASignalToAnyOneOrToAllStopsThemWithoutChangingTheResult) {
  const Words flags{"--steps", "500", "--ranks", "2"};
  const std::string unbroken = finish("unbroken", flags);
  for (const std::vector<int>& signalled : {std::vector{1}, {0}, {0, 1}}) {
    Process process(command + arguments("run", flags));
    await_steps(process, "run", metric("run", "step").size() + 2);
    const std::vector<int> ids = ranks();
    for (const int rank : signalled) kill(ids.at(rank), SIGTERM);
    const Outcome outcome = process.wait();
    ASSERT_EQ(outcome.status, 75) << outcome.errors;
    EXPECT_GE(checkpoints("run").back(), metric("run", "step").back());
  }
  EXPECT_EQ(finish("run", flags), unbroken);
}

TEST_F(Ranks, AKilledRankEndsThemAll) {
  const auto process = start({"--ranks", "3"});
  kill(ranks().at(2), SIGKILL);
  const Outcome outcome = process->wait(60);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.errors, HasSubstr("a rank failed or was killed"));
  expect_all_gone_and_resumable();
}

TEST_F(Ranks, AKilledLauncherLeavesNoRankBehind) {
  const auto process = start({"--ranks", "2"});
  kill(process->id(), SIGKILL);
  expect_all_gone_and_resumable();
}

TEST_F(Ranks, AStoppedRankEndsThemAllAfterTheTimeout) {
  const auto process = start({"--ranks", "2", "--hang-timeout", "4s"});
  kill(ranks().at(1), SIGSTOP);
  const Outcome outcome = process->wait(60);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.errors,
              ::testing::ContainsRegex("rank 1 has not answered for 4.0 s|rank 0 has made no progress for 4.0 s"));
  expect_all_gone_and_resumable();
}

TEST_F(Ranks, JoinALaunchersProcesses) {
  const std::string own = finish("own", {"--ranks", "2"});
  const Words mpiexec{KRONIKA_MPIEXEC, "-n", "2"};
  const Outcome outcome = Process(mpiexec + command + arguments("run")).wait();
  EXPECT_EQ(outcome.status, 0) << outcome.errors;
  EXPECT_EQ(weights("run"), own);
}

TEST_F(Ranks, AnotherMpisLauncherIsRefused) {
  expect_refusal(pretrain("run", {}, {"OMPI_COMM_WORLD_SIZE=4"}), 1, "the launcher started 4 ranks, but MPI sees 1");
  expect_refusal(pretrain("run", {"--ranks", "2"}, {"SLURM_STEP_NUM_TASKS=4"}), 2, "the launcher started 4");
  EXPECT_FALSE(std::filesystem::exists(scratch / "run"));
}

}  // namespace kronika::testing
