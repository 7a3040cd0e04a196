#pragma once

#include "base/files.h"
#include "train/run/run_state.h"

namespace kronika::train {

constexpr const char* kMetricsFile = "metrics.jsonl";

/// A run's metrics.jsonl, and TensorBoard events with the same numbers.
class Metrics {
 public:
  /// Keeps the lines up to `last_step`. Later ones are of steps that were lost and will be done again.
  Metrics(const Path& folder, int64_t last_step);

  void write(int64_t step, const Figures& figures);

 private:
  std::optional<File> lines_;
  std::optional<File> events_;
};

}  // namespace kronika::train
