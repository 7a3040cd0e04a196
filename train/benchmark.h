#pragma once

#include "train/model_settings.h"
#include "train/stepper.h"

namespace kronika::train {

struct BenchmarkSettings {
  ModelSettings model;
  int vocab_size = 52000;
  int length = 512;
  std::optional<int64_t> batch_size;
  std::optional<int64_t> micro_batch_size;
  int warmup_steps = 2;
  int steps = 3;
  RankSettings ranks;

  void declare(Options& options);
};

struct BenchmarkResult {
  nn::Config config;
  nn::Hardware hardware;
  std::string device_name;
  int ranks = 0;
  int64_t batch_size = 0;
  MemoryPlan plan;
  double tokens_per_second = 0;
};

/// Times the real training step on made-up tokens. Unless a micro-batch size is given, it is the best of the computed
/// one, its half and its double. `report` is called on the leading rank.
Outcome benchmark_pretraining(const BenchmarkSettings& settings,
                              const std::function<void(const BenchmarkResult&)>& report);

/// Gives the task its first weights, and returns the median rate of `steps` steps that follow `warmup_steps`. Nothing
/// if a stop was requested.
std::optional<double> measure_tokens_per_second(Task& task, Stepper& stepper, const Ranks& ranks, int warmup_steps,
                                                int steps);

}  // namespace kronika::train
