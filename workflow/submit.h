#pragma once

#include "train/pretrain.h"
#include "workflow/job_script.h"

namespace kronika::workflow {

/// A pretraining run as a chain of batch jobs, all queued at once, so that no node has to submit one.
class Submission {
 public:
  /// Checks the settings and the data, so that no mistake waits in the queue. `options` are those of `settings`; the
  /// given ones are passed on to each job.
  Submission(const train::PretrainSettings& settings, const Options& options, JobRequest request);

  const std::string& script() const { return script_; }
  /// Writes the script into the run folder, queues the chain and returns its jobs' ids.
  std::vector<std::string> submit(int jobs) const;

 private:
  Path run_;
  train::Identity identity_;
  SchedulerCommands commands_;
  std::string script_;
};

}  // namespace kronika::workflow
