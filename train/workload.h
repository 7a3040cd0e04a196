#pragma once

#include "train/masked_lm_task.h"
#include "train/model_settings.h"
#include "train/settings.h"

namespace kronika::train {

/// A pretraining job on made-up tokens, in full-length samples. The defaults are the peers' set-up.
struct Workload {
  ModelSettings model;
  int vocab_size = 52000;
  int length = 512;
  std::optional<int64_t> batch_size;
  std::optional<int64_t> micro_batch_size;

  void declare(Options& options);
  nn::Config config() const;
  Recipe recipe(Device device, int64_t steps) const;
  MaskedLmTask task() const;
};

}  // namespace kronika::train
