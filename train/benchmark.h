#pragma once

#include "train/profile.h"
#include "train/stepper.h"
#include "train/workload.h"

namespace kronika::train {

struct BenchmarkSettings {
  Workload workload;
  int warmup_steps = 2;
  int steps = 3;
  bool profile = false;
  RankSettings ranks;

  void declare(Options& options);
};

struct BenchmarkResult {
  Setup setup;
  int64_t planned_bytes = 0;
  double tokens_per_second = 0;
  std::optional<Profile> profile;  // of one more step
};

/// Times the real training step on made-up tokens. Unless a micro-batch size is given, it is the best of the computed
/// one, its half and its double. `report` is called on the leading rank.
Outcome benchmark_pretraining(const BenchmarkSettings& settings,
                              const std::function<void(const BenchmarkResult&)>& report);

struct KernelBenchmarkSettings {
  Workload workload;
  int repeats = 5;
  nn::HardwareRequest hardware;

  void declare(Options& options);
};

/// Times each operation of that step alone, on one device.
Outcome benchmark_kernels(const KernelBenchmarkSettings& settings,
                          const std::function<void(const Setup&, const Profile&)>& report);

/// Gives the task its first weights, and returns the median rate of `steps` steps that follow `warmup_steps`. Nothing
/// if a stop was requested.
std::optional<double> measure_tokens_per_second(Task& task, Stepper& stepper, const Ranks& ranks, int warmup_steps,
                                                int steps);

}  // namespace kronika::train
