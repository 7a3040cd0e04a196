#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace kronika::train {

/// Numbers by their names in metrics.jsonl.
using Figures = std::map<std::string, double>;

/// Everything that decides a run's weights, as text by key: the recipe, the model and the data.
using Identity = std::map<std::string, std::string>;

/// Where a run stands. Randomness follows from the counts, so with the weights and moments this is all that resuming
/// needs.
struct RunState {
  Identity identity;
  int64_t steps = 0;         // global batches done
  int64_t updates = 0;       // those that were not skipped
  int64_t bad_in_a_row = 0;  // steps that were not finite, up to now
  int64_t best_step = 0;     // by validation loss; 0 before the first
  double best_loss = 0;
  std::optional<Figures> unreported;  // the last step's, until it is evaluated and logged
  std::string choices;                // of a GPU's kernels, as nn/tuning.h writes them

  std::string serialize() const;
  static RunState parse(const std::string& text);
};

/// "key was A, now B; ..." for the keys of `stored` whose values differ. Empty if there are none.
std::string describe_changes(const Identity& stored, const Identity& now);

}  // namespace kronika::train
