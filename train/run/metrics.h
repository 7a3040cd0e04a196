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

struct CurvePoint {
  double step;
  double value;
};
/// The finite figures of a run by their key. Those of validation are all there; the others are means over runs of
/// steps, so that each curve has at most a few hundred points.
using Curves = std::map<std::string, std::vector<CurvePoint>>;

Curves read_curves(const Path& folder);
/// That of the model which a fine-tuning run keeps.
std::optional<double> best_development_f1(const Curves& curves);

}  // namespace kronika::train
