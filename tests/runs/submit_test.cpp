#include <cstdlib>

#include "base/version.h"
#include "tests/runs/workspace.h"

namespace kronika::testing {
using ::testing::HasSubstr;

struct Submit : Workspace {
  Submit() {
    std::filesystem::create_directories(scratch / "queue");
    std::filesystem::create_directories(scratch / "bin");
    for (const char* name : {"qsub", "qdel", "qstat", "sbatch", "scancel", "squeue", "run_next"}) {
      std::filesystem::create_symlink(source_path("tests/runs/scheduler.sh"), scratch / "bin" / name);
    }
  }

  Outcome submit(const Words& more, const std::string& scheduler = "pbs") {
    Words words = arguments(run, Words{"--gpus", "0", "--scheduler", scheduler} + more);
    words.front() = "submit";
    return run_kronika(words, environment);
  }
  /// Runs jobs until the queue is empty, and counts them.
  int drain() {
    int jobs = 0;
    while (Process({"run_next"}, environment).wait().status != 99) ++jobs;
    return jobs;
  }
  /// Runs one job, and calls `accident` once it is training.
  void run_with(const std::function<void()>& accident) {
    Process job({"run_next"}, environment);
    await_steps(job, run, metric(run, "step").size() + 3);
    accident();
    job.wait();
  }
  std::string log(const std::string& id) { return read_file(scratch / run / "jobs" / (id + ".log")); }

  const std::string run = "it's a \"run\" $(touch oops) `x` *";
  const Words endless{"--steps", "1000000", "--log-every", "1", "--checkpoint-every", "1000"};
  Words environment{"QUEUE=" + (scratch / "queue").string(),
                    "PATH=" + (scratch / "bin").string() + ":" + std::getenv("PATH")};
};

// The first job stops itself, the second is told a limit too long and meets PBS's TERM, and the third finishes.
TEST_F(Submit, AChainFinishesARunOverThreeJobsWithTheSameBytes) {
  const std::string data = scratch / "the \"data\" o'mine";
  std::filesystem::copy(scratch / "data", data, std::filesystem::copy_options::recursive);
  // So that the count of jobs does not depend on this machine's speed, a wrapper freezes training after a few steps.
  const Path wrapper = scratch.write("wrapper", R"sh(#!/bin/bash
    lines() { cat "$RUN/metrics.jsonl" 2>/dev/null | wc -l; }
    enough=$(($(lines) + 3))
    "$REAL" "${@/#--time-limit=*/--time-limit=1h}" & pid=$!
    trap 'kill -CONT $pid' TERM
    while [ "$PBS_JOBID" != 102.server ] && [ "$(lines)" -lt $enough ] && kill -0 $pid; do sleep 0.005; done
    case $PBS_JOBID in 100.*) kill -USR1 $pid ;; 101.*) kill -STOP $pid ;; esac
    while kill -0 $pid 2>/dev/null; do wait $pid; done  # each of the two TERMs may end a wait early
    wait $pid)sh");
  std::filesystem::permissions(wrapper, std::filesystem::perms::owner_all);
  const Words flags{"--steps", "500", "--data", data};
  const std::string setup = "export REAL=$kronika RUN=$run; kronika=" + wrapper.string();
  const Outcome outcome = submit(flags + Words{"--walltime", "12s", "--jobs", "5", "--setup", setup});
  ASSERT_EQ(outcome.output, "100.server\n101.server\n102.server\n103.server\n104.server\n") << outcome.errors;
  EXPECT_THAT(read_file(scratch / "queue/102.server.arguments"), HasSubstr("depend=afterany:101.server"));
  EXPECT_THAT(submit(flags).errors, HasSubstr("job 100.server of this run is still in the queue"));

  EXPECT_EQ(drain(), 3) << log("100.server") << log("101.server");
  EXPECT_THAT(log("101.server"), HasSubstr("stopped by a signal"));
  EXPECT_THAT(log("102.server"), HasSubstr("the chain ends: the model is"));
  EXPECT_EQ(weights(run), finish("unbroken", flags));
  EXPECT_THAT(read_file(scratch / run / "config.yaml"), HasSubstr("scratch dir/kronika."));
  EXPECT_TRUE(std::filesystem::is_empty(scratch / "queue/scratch dir"));
}

TEST_F(Submit, OnSlurmAPlannedStopGoesOnAndTheLastJobExtendsTheChainIfItMay) {
  environment.emplace_back("NODES_SUBMIT=yes");
  ASSERT_EQ(submit(endless + Words{"--walltime", "1h", "--time-limit", "2.5s", "--jobs", "1"}, "slurm").output,
            "100\n");
  EXPECT_EQ(Process({"run_next"}, environment).wait().status, 0);
  EXPECT_THAT(log("100"), ::testing::ContainsRegex("stopped by the time limit.*job 101 goes on"));
  environment.pop_back();
  EXPECT_EQ(drain(), 1);
  EXPECT_THAT(log("101"), ::testing::ContainsRegex("going on after step.*no job is left"));
}

TEST_F(Submit, ALostNodeIsRetriedThreeTimes) {
  submit(endless);
  for (int lost = 0; lost < 4; ++lost) {
    Process job({"run_next"}, environment);
    await([&] {
      return read_file(scratch / run / "jobs/state").starts_with(std::to_string(100 + lost) + ".server running");
    });
    scratch.write("queue/node-lost", "");
    job.wait();
  }
  EXPECT_THAT(log("103.server"), HasSubstr("job 102.server was lost"));
  EXPECT_EQ(drain(), 1);
  EXPECT_THAT(log("104.server"), HasSubstr("4 jobs in a row were lost"));
}

TEST_F(Submit, QdelSavesAndEndsTheChainEvenWhereNodesCannotCancel) {
  environment.emplace_back("NODES_CUT_OFF=yes");
  submit(endless + Words{"--jobs", "3"});
  run_with([this] { Process({"qdel", "100.server"}, environment).wait(); });
  EXPECT_THAT(log("100.server"), HasSubstr("the job was deleted"));
  const auto saved = checkpoints(run);
  EXPECT_FALSE(saved.empty());
  EXPECT_EQ(drain(), 2);
  EXPECT_THAT(log("102.server"), HasSubstr("the chain ends"));

  // So does deleting a job that is still waiting.
  ASSERT_EQ(submit(endless + Words{"--jobs", "2"}).status, 0);
  Process({"qdel", "103.server"}, environment).wait();
  EXPECT_EQ(drain(), 1);
  EXPECT_EQ(checkpoints(run), saved);
}

TEST_F(Submit, AnErrorOrAJobWithoutProgressEndsTheChain) {
  submit(endless + Words{"--time-limit", "0.001s", "--jobs", "3"});
  EXPECT_EQ(drain(), 1);
  EXPECT_THAT(log("100.server"), HasSubstr("made no progress"));
  submit({"--learning-rate", "1e30"});
  EXPECT_EQ(drain(), 1);
  EXPECT_THAT(log("103.server"), HasSubstr("kronika failed with status 1"));
}

TEST_F(Submit, ADryRunPrintsTheScriptAndMistakesNeverReachTheQueue) {
  const Words dry{"submit",       "--data", scratch / "data", "-o",  scratch / "run",
                  "--batch-size", "1",      "--scheduler",    "pbs", "--dry-run"};
  const Outcome outcome = run_kronika(dry + Words{"--resources", "cluster=galdor"});
  if (kBuiltWithCuda) {
    EXPECT_THAT(outcome.output,
                HasSubstr("#PBS -l select=1:ncpus=16:mem=64gb:ngpus=4:gpu_cap=compute_80:scratch_local=10gb:"
                          "cluster=galdor\n#PBS -l walltime=24:00:00\n"));
  } else {
    expect_refusal(outcome, 1, "make CUDA=1");
  }
  expect_refusal(submit(endless + Words{"--data", scratch / "absent"}), 1, "absent");
  expect_refusal(submit(endless + Words{"--queue", "a\n#PBS -M x"}), 2, "--queue cannot hold");
  EXPECT_FALSE(std::filesystem::exists(scratch / "run"));
  EXPECT_TRUE(std::filesystem::is_empty(scratch / "queue"));
}

TEST_F(Submit, EveryConfigurationOfTheThesisIsAccepted) {
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(source_path("examples/thesis"))) {
    const Outcome outcome =
        run_kronika({"submit", entry.path(), "--data", scratch / "data", "--gpus", "0", "--dry-run"});
    const std::string name = entry.path().stem();
    EXPECT_THAT(outcome.output, HasSubstr("--preset=" + name.substr(0, name.find('-')))) << outcome.errors;
    ++count;
  }
  EXPECT_EQ(count, 15);
}

}  // namespace kronika::testing
