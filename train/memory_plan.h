#pragma once

#include "train/ranks/ranks.h"
#include "train/task.h"

namespace kronika::train {

struct MemoryPlan {
  int64_t micro_batch_size = 0;
  int64_t state_bytes = 0;       // weights, their working copy, gradients and moments
  int64_t activation_bytes = 0;  // the arena
};

/// Allocates the task's parameters, and measures a training pass without running it. Unless `micro_batch_size` is
/// given, it is the size that suits the device and fits its memory, which depends on the device's model and size alone.
MemoryPlan allocate_and_plan(Task& task, const Ranks& ranks, int64_t batch_size,
                             std::optional<int64_t> micro_batch_size);

}  // namespace kronika::train
