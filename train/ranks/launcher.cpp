#include "train/ranks/launcher.h"

#include <fmt/format.h>

#include <csignal>
#include <cstdio>

#include "base/child_process.h"
#include "base/environment.h"
#include "base/log.h"
#include "train/ranks/stop_signals.h"
#include "train/run/job_clock.h"

namespace kronika::train {
namespace {

constexpr const char* kCountVariable = "KRONIKA_LAUNCHED_RANKS";

/// The one that belongs to our MPI: packed beside the program, or else where the build found it.
Path find_mpiexec() {
  const Path packed = own_program().parent_path() / "mpiexec";
  return std::filesystem::exists(packed) ? packed : Path(KRONIKA_MPIEXEC);
}

}  // namespace

std::optional<int> launched_rank_count() {
  for (const char* variable : {kCountVariable, "OMPI_COMM_WORLD_SIZE"}) {
    if (const auto count = environment_number(variable)) return *count;
  }
  // srun with one task is an ordinary way to start a command, which may then start ranks of its own.
  const auto tasks = environment_number("SLURM_STEP_NUM_TASKS");
  const auto count = environment_number("PMI_SIZE") ? environment_number("PMI_SIZE") : tasks;
  if (!count || (count == 1 && tasks == 1)) return std::nullopt;
  return *count;
}

bool launched_by_kronika() { return environment_text(kCountVariable).has_value(); }

Outcome launch_ranks(int count) {
  std::vector<std::string> command{find_mpiexec(), "-n", std::to_string(count), own_program()};
  for (std::string& word : own_arguments()) command.push_back(std::move(word));
  std::vector<std::string> environment{fmt::format("{}={}", kCountVariable, count),
                                       fmt::format("{}={:.3f}", kJobStartVariable, job_start_time()),
                                       // On this machine alone, whatever the scheduler granted, and on all its cores.
                                       "HYDRA_RMK=user", "HYDRA_LAUNCHER=fork", "OMPI_MCA_ras=^tm,slurm,pbs",
                                       "OMPI_MCA_hwloc_base_binding_policy=none", "UCX_TLS=self,sm"};
  if (logging_to_terminal()) environment.push_back(fmt::format("{}=1", kTerminalVariable));

  // Every mpiexec passes SIGUSR1 on, while some answer the other two by killing their ranks.
  bool told = false;
  const ChildResult result = run_child(command, environment, [&told](int child) {
    if (!told && caught_stop_signal() != 0) told = kill(child, SIGUSR1) == 0;
  });
  // After a failure, mpiexec adds a report of its own, under a line of equals signs.
  std::fputs(result.output.substr(0, result.output.find("\n=====")).c_str(), stdout);
  if (result.status == static_cast<int>(Outcome::finished)) return Outcome::finished;
  // Ranks that are signalled before they can catch it have done nothing yet.
  const int signal = result.status % 128;
  const bool stopped_early = told && (signal == SIGUSR1 || signal == caught_stop_signal());
  require(result.status == static_cast<int>(Outcome::stopped) || stopped_early,
          "a rank failed or was killed, so all {} have ended; any checkpoints are intact", count);
  return Outcome::stopped;
}

}  // namespace kronika::train
