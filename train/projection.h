#pragma once

#include "train/profile.h"
#include "train/workload.h"

namespace kronika::train {

/// The defaults are Janík's run on four A40s, at assumed shares of the data sheet's 696 GB/s and 149.7 TFLOP/s.
struct ProjectionSettings {
  Workload workload;
  int ranks = 4;
  double tokens = 47.2e9;
  double copy_rate = 520;      // GB/s: 75%
  double product_rate = 90;    // TFLOP/s: 60%
  double attention_rate = 60;  // TFLOP/s: 40%
  double exchange_rate = 4;    // GB/s, over PCIe
  bool unfused = false;

  void declare(Options& options);
};

struct Projection {
  Setup setup;
  Profile profile;  // of one rank's step
  double tokens_per_second = 0;
};

/// Lists the operations of a GPU's training step without running them. Each takes as long as its bytes or its FLOP do
/// at the given rates, whichever is longer, and nothing overlaps: not even the exchange of gradients.
Projection project(const ProjectionSettings& settings);

}  // namespace kronika::train
