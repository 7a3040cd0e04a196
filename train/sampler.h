#pragma once

#include "train/settings.h"
#include "train/task.h"

namespace kronika::train {

/// The places [first, end) in a stream of samples.
struct Places {
  int64_t first = 0;
  int64_t end = 0;

  int64_t count() const { return end - first; }
  /// One of `parts` consecutive parts whose sizes differ by one at most.
  Places part(int64_t index, int64_t parts) const {
    return {first + count() * index / parts, first + count() * (index + 1) / parts};
  }
};

/// What a seed's generator is split into.
enum class Chance { weights, order, samples };

/// The training samples of a run, as one stream: the epochs follow each other, each in an order of its own, and a step
/// takes the next global batch. So only the run's last batch can be short, and any step can be reached at once.
class Sampler {
 public:
  Sampler(const Task& task, const Recipe& recipe);

  int64_t total_steps() const { return recipe_.total_steps(samples_); }
  Places batch(int64_t step) const;
  /// After `steps` steps.
  double epochs_done(int64_t steps) const;
  /// Adds the samples at these places of the split's stream. That of validation is one pass, in order.
  void add(Split split, Places places, nn::Batch& batch) const;

 private:
  const Task& task_;
  Recipe recipe_;
  int64_t samples_;
};

}  // namespace kronika::train
