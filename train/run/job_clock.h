#pragma once

#include <optional>

namespace kronika::train {

/// Seconds since 1970; a job script may set it, and it overrides what is found out.
constexpr const char* kJobStartVariable = "KRONIKA_JOB_START";

/// When the PBS or Slurm job began, or outside a job this process, in seconds since 1970.
double job_start_time();

/// Decides when a job must stop so that its state is saved in time.
class JobClock {
 public:
  /// Without `limit_seconds`, the limit is the scheduler's, if there is one. It counts from the job's start.
  explicit JobClock(std::optional<double> limit_seconds);

  std::optional<double> seconds_left() const;
  /// Whether there is time for work and then for a save, with a margin for both and for ending the job.
  bool allows(double work_seconds, double save_seconds) const;

 private:
  double start_time_;
  std::optional<double> limit_seconds_;
};

}  // namespace kronika::train
