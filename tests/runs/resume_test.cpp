#include <unistd.h>

#include <csignal>
#include <ctime>
#include <fstream>

#include "base/environment.h"
#include "base/random.h"
#include "tests/runs/workspace.h"
#include "train/run/checkpoint_folder.h"

namespace kronika::testing {
using ::testing::HasSubstr;

struct Resume : Workspace {
  /// Starts the run, and signals it once it has logged this many steps.
  Outcome interrupt(const std::string& name, const Words& flags, size_t steps, int signal) {
    Process process(command + arguments(name, flags));
    await_steps(process, name, steps);
    kill(process.id(), signal);
    return process.wait();
  }
  Path newest_checkpoint(const std::string& name) {
    return train::CheckpointFolder(scratch / name / "checkpoints").path_of(checkpoints(name).back());
  }

  const Words long_run{"--steps", "400", "--micro-batch-size", "3"};
};

TEST_F(Resume, StoppedAgainAndAgainItEndsWithTheSameBytesAndMetrics) {
  const Words flags = long_run + Words{"--evaluate-every", "2"};
  const std::string unbroken = finish("unbroken", flags);
  int stops = 0;
  for (int turn = 0; turn < 12; ++turn) {
    const size_t logged = metric("run", "step").size();
    if (logged > 350) break;
    const Outcome outcome =
        interrupt("run", flags, logged + 1 + turn % 4, std::array{SIGTERM, SIGINT, SIGUSR1}[turn % 3]);
    if (outcome.status == 0) break;
    ASSERT_EQ(outcome.status, 75) << outcome.errors;
    EXPECT_THAT(outcome.errors, HasSubstr("stopped by a signal"));
    EXPECT_GE(checkpoints("run").back(), metric("run", "step").back());  // no finished step is lost
    ++stops;
  }
  EXPECT_GE(stops, 3);
  EXPECT_EQ(finish("run", flags), unbroken);
  for (const char* key : {"step", "loss", "learning_rate", "validation_loss"}) {
    EXPECT_EQ(metric("run", key), metric("unbroken", key)) << key;
  }
}

// scripts/kill_test.sh sets KRONIKA_KILLS to a hundred.
TEST_F(Resume, KilledAtRandomMomentsItEndsWithTheSameBytes) {
  const int64_t kills = environment_number("KRONIKA_KILLS").value_or(6);
  const Words flags{"--steps", std::to_string(40 * kills), "--checkpoint-every", "1", "--precision", "bf16"};
  const std::string unbroken = finish("unbroken", flags);
  int64_t killed = 0;
  int64_t killed_in_a_save = 0;
  for (int turn = 0; turn < kills && !std::filesystem::exists(scratch / "run/model"); ++turn) {
    // Every third dies while starting, and the others somewhere in a step or a save.
    const size_t logged = metric("run", "step").size();
    Process process(command + arguments("run", flags));
    if (turn % 3 != 0) await_steps(process, "run", logged + 2);
    usleep(Random(turn).below(40'000));
    kill(process.id(), SIGKILL);
    killed += process.wait().status == 128 + SIGKILL ? 1 : 0;
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator(scratch / "run/checkpoints", absent)) {
      killed_in_a_save += entry.path().filename().string().ends_with("-" + std::to_string(process.id())) ? 1 : 0;
    }
  }
  std::printf("%ld kills, %ld of them with a checkpoint half written\n", killed, killed_in_a_save);
  EXPECT_GE(killed, kills / 2);
  EXPECT_EQ(finish("run", flags), unbroken);
  EXPECT_EQ(metric("run", "loss"), metric("unbroken", "loss"));
  EXPECT_LE(std::distance(std::filesystem::directory_iterator(scratch / "run/checkpoints"), {}), 3);
}

TEST_F(Resume, NothingIsReplayedEvenAtAVeryLateStep) {
  const Words flags{"--steps", "2000000002", "--evaluate-every", "1000000000", "--log-every", "1"};
  ASSERT_EQ(interrupt("run", flags, 1, SIGTERM).status, 75);
  train::Checkpoint checkpoint = train::read_checkpoint(newest_checkpoint("run"));
  checkpoint.state.steps = 2'000'000'000;
  train::write_checkpoint(train::CheckpointFolder(scratch / "run/checkpoints").path_of(2'000'000'000), checkpoint);
  finish("run", flags);
  EXPECT_EQ(metric("run", "step").back(), 2'000'000'002);
}

TEST_F(Resume, ADamagedCheckpointGivesWayToTheOneBefore) {
  const Words flags{"--checkpoint-every", "1"};
  const std::string unbroken = finish("run", flags);
  for (const bool cut : {true, false}) {
    std::filesystem::remove_all(scratch / "run/model");
    const Path newest = newest_checkpoint("run");
    std::string bytes = read_file(newest);
    cut ? bytes.resize(bytes.size() - 1) : void(bytes[bytes.size() / 2] ^= 4);
    write_file_atomically(newest, bytes);
    const Outcome outcome = pretrain("run", flags);
    EXPECT_THAT(outcome.errors, HasSubstr("this checkpoint is damaged, so that of step 19 is used"));
    EXPECT_EQ(weights("run"), unbroken);
  }
  std::filesystem::remove_all(scratch / "run/model");
  for (const auto& entry : std::filesystem::directory_iterator(scratch / "run/checkpoints"))
    std::filesystem::resize_file(entry, 99);
  expect_refusal(pretrain("run", flags), 1, "every checkpoint is damaged");
}

TEST_F(Resume, ADiskThatTakesNoMoreLeavesTheLastCheckpointIntact) {
  const std::string unbroken = finish("unbroken", long_run);
  ASSERT_EQ(interrupt("run", long_run, 2, SIGTERM).status, 75);
  const auto before = checkpoints("run");
  const Words limited{"sh", "-c", "ulimit -f 400 && exec \"$@\"", "sh"};  // room for metrics, but for no checkpoint
  const Outcome outcome = Process(limited + command + arguments("run", long_run)).wait();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.errors, ::testing::ContainsRegex("cannot write: File too large. Step [0-9]+ is not saved"));
  EXPECT_EQ(checkpoints("run"), before);
  EXPECT_EQ(finish("run", long_run), unbroken);
}

TEST_F(Resume, OnlyTheRecipeAndTheDataMustStay) {
  ASSERT_EQ(interrupt("run", long_run, 2, SIGTERM).status, 75);
  expect_refusal(pretrain("run", long_run + Words{"--learning-rate", "0.002", "--layers", "3"}), 1,
                 "learning_rate was 0.001, now 0.002; num_hidden_layers was 2, now 3");
  run_kronika(
      {"prepare", scratch / "corpus.txt", "--tokenizer", scratch / "tok", "--length", "39", "-o", scratch / "other"});
  expect_refusal(pretrain("run", long_run + Words{"--data", scratch / "other"}), 1, "data was ");

  std::filesystem::copy(scratch / "data", scratch / "moved", std::filesystem::copy_options::recursive);
  finish("run", {"--steps", "400", "--data", scratch / "moved", "--micro-batch-size", "7", "--precision", "bf16"});
  EXPECT_EQ(metric("run", "step").size(), 400);
}

TEST_F(Resume, ASecondProcessIsRefusedWhileTheFirstLives) {
  const Words flags{"--steps", "1000000", "--log-every", "1"};
  Process first(command + arguments("run", flags));
  await_steps(first, "run", 1);
  kill(first.id(), SIGSTOP);
  expect_refusal(pretrain("run", flags), 1,
                 "another kronika is using this run folder (process " + std::to_string(first.id()));
  kill(first.id(), SIGKILL);
  EXPECT_EQ(interrupt("run", flags, metric("run", "step").size() + 3, SIGTERM).status, 75);
}

TEST_F(Resume, ATimeLimitStopsTheRunAndCountsFromTheJobsStart) {
  const Words flags{"--steps", "1000000", "--evaluate-every", "1000"};
  const Outcome limited = pretrain("run", flags + Words{"--time-limit", "3s"});
  EXPECT_EQ(limited.status, 75);
  EXPECT_THAT(limited.errors, HasSubstr("stopped by the time limit"));
  const auto saved = checkpoints("run");
  ASSERT_FALSE(saved.empty());

  // In each of these the job has used up its time before the program starts.
  const Words script{"sh", "-c", "sleep 2; \"$@\"; exit $?", "sh"};
  EXPECT_EQ(Process(script + command + arguments("run", flags), {"PBS_JOBID=7.pbs", "PBS_RESC_TOTAL_WALLTIME=2"})
                .wait()
                .status,
            75);
  const std::string start = std::to_string(std::time(nullptr) - 86'390);
  EXPECT_EQ(pretrain("run", flags, {"PBS_RESC_TOTAL_WALLTIME=86400", "KRONIKA_JOB_START=" + start}).status, 75);
  const std::string end = std::to_string(std::time(nullptr) + 10);
  EXPECT_EQ(pretrain("run", flags, {"SLURM_JOB_START_TIME=" + start, "SLURM_JOB_END_TIME=" + end}).status, 75);
  EXPECT_EQ(checkpoints("run"), saved);
}

}  // namespace kronika::testing
