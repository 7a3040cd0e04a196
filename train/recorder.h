#pragma once

#include "base/progress.h"
#include "train/run/job_clock.h"
#include "train/run/metrics.h"
#include "train/run/run_folder.h"
#include "train/stepper.h"

namespace kronika::train {

/// What only the leading rank does: it shows progress, writes metrics, checkpoints and models, and watches the time.
class Recorder {
 public:
  /// `state` is the trainer's, and is read as it changes.
  Recorder(RunFolder& folder, Task& task, const Stepper& stepper, Ranks& ranks, const TrainSettings& settings,
           const RunState& state);

  /// For a step, or for an evaluation: they ask for a stop when time runs out, and save at any stop.
  StepHooks hooks(nn::Mode mode);
  /// After each step, with its validation figures if it has any.
  void record(const Figures& figures, bool evaluated);
  /// Saves the last step and writes the models.
  void finish();
  /// Returns once the last whole step is on the disk.
  void stop();

 private:
  void before_micro_batch(nn::Mode mode, double share_done);
  void save();
  void write_model(const Path& target, int64_t step) const;

  RunFolder& folder_;
  Task& task_;
  const Stepper& stepper_;
  Ranks& ranks_;
  const TrainSettings& settings_;
  const RunState& state_;
  Metrics metrics_;
  JobClock job_clock_;
  Progress progress_;
  std::string status_ = "starting";
  std::pair<int64_t, bool> saved_;  // the step, and whether it was still unreported
  Stopwatch since_save_;
  Stopwatch since_step_start_;
  Stopwatch since_micro_batch_;
  double step_seconds_ = 0;
  double stalled_seconds_ = 0;
  bool out_of_time_ = false;
};

}  // namespace kronika::train
