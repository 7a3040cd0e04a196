#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/options.h"

namespace kronika::workflow {

enum class Scheduler { pbs, slurm };
constexpr std::string_view name_of(Scheduler scheduler) { return scheduler == Scheduler::pbs ? "pbs" : "slurm"; }

/// What each job of a chain asks for. The defaults are four GPUs on MetaCentrum for a day.
struct JobRequest {
  std::optional<Scheduler> scheduler;
  double walltime_seconds = 86400;
  int gpus = 4;
  std::optional<int> cpus;
  std::optional<int> memory_gb;
  std::optional<int> scratch_gb;
  std::string queue;
  std::string resources;
  std::string setup;

  void declare(Options& options);
  /// Sets the scheduler, unless it is given.
  void choose_scheduler();
};

/// A scheduler's commands.
struct SchedulerCommands {
  std::vector<std::string> submit;  // prints the job's id
  std::string follow;               // with a job's id appended: start after it, however it ends
  std::string cancel;
  std::vector<std::string> show;  // with a job's id: prints something only while it is queued or running

  /// The id of the job, which starts after the job `after` unless that is empty; nothing if it is not taken.
  std::optional<std::string> queue(const Path& script, const std::string& after) const;
  /// Refuses to go on while a job whose id is in the file is queued or running. `what` it belongs to is for the
  /// message.
  void check_gone(const Path& ids, std::string_view what) const;
};
SchedulerCommands commands_of(Scheduler scheduler);

/// The script of every job in a chain that runs `kronika pretrain` with these absolute paths and further `options`.
/// The request's scheduler and scratch size must be set.
std::string job_script(const JobRequest& request, const Path& data, const Path& run,
                       const std::vector<std::string>& options);

/// The script of a job array, each job of which runs the command in the present folder, with one of the `last_words`
/// appended. `folder` names the jobs.
std::string array_script(const JobRequest& request, const Path& folder, const std::vector<std::string>& command,
                         const std::vector<std::string>& last_words);

}  // namespace kronika::workflow
