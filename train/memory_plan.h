#pragma once

#include "train/ranks/ranks.h"
#include "train/task.h"

namespace kronika::train {

struct MemoryPlan {
  int64_t micro_batch_size = 0;
  int64_t state_bytes = 0;       // weights, their working copy, gradients and moments
  int64_t activation_bytes = 0;  // the arena
};

/// Before memory and the size of the batch have their say.
int64_t preferred_micro_batch_size(Task& task, const nn::Hardware& hardware);

/// Goes through the largest training pass of that many samples, with an arena that only measures, and lists its work.
std::vector<kernels::Work> rehearse(const Task& task, const kernels::Context& context, Arena& arena, DType precision,
                                    int64_t samples);

/// Allocates the task's parameters, and measures a training pass without running it. Unless `micro_batch_size` is
/// given, it is the size that suits the device and fits its memory, which depends on the device's model and size alone.
MemoryPlan allocate_and_plan(Task& task, const Ranks& ranks, int64_t batch_size,
                             std::optional<int64_t> micro_batch_size);

}  // namespace kronika::train
