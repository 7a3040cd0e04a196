#pragma once

#include "kernels/limits.h"
#include "nn/hardware.h"

namespace kronika::train {

/// What was measured, and on what.
struct Setup {
  nn::Config config;
  int length = 0;
  int64_t batch_size = 0;
  int64_t micro_batch_size = 0;
  nn::Hardware hardware;
  std::string device_name;
  int ranks = 1;
};

/// The totals of a step's calls of one operation with similar rows.
struct Cost {
  std::string name;
  int64_t rows = 0;  // of the first call
  int64_t calls = 0;
  double seconds = 0;
  double bytes = 0;
  double flops = 0;
};

struct Profile {
  kernels::Limits limits;
  std::vector<Cost> costs;
  std::optional<double> step_seconds;  // if the costs are the parts of a step

  const Cost* find(const kernels::Work& work) const;
  void add(const kernels::Work& work, double seconds, int64_t calls = 1);
  /// The dearest first.
  void sort();
};

/// Times each operation as `step` runs it, without graphs, and gives it an NVTX range.
Profile profile_in_place(const kernels::Context& context, const kernels::Limits& limits,
                         const std::function<void()>& step);

/// Times each distinct operation of `step` alone, as the median of `repeats` runs on the step's own tensors. A GPU's
/// fused operations are timed as well as their parts, whichever were chosen.
Profile profile_alone(const kernels::Context& context, const kernels::Limits& limits, int repeats,
                      const std::function<void()>& step);

}  // namespace kronika::train
