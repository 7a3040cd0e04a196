#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"

namespace kronika::workflow {

/// Values by key, as the flags of a command take them.
using Assignments = std::map<std::string, std::vector<std::string>>;
/// The axes of the grids, each with the name of its value, in the order of the file.
using Settings = std::vector<std::pair<std::string, std::string>>;

/// A seeded split of one corpus, which runs share.
struct CorpusSplit {
  std::string name;  // of the corpus
  Path folder;
  std::vector<std::string> flags;  // of `kronika split`
};

struct PlannedRun {
  Path name;  // its folder within the sweep's
  Settings settings;
  int64_t seed = 0;
  int fold = 0;  // from 1, if there are folds
  Assignments options;
  std::optional<CorpusSplit> split;
  /// The configurations of the stage before from which it may start: several if that stage selects.
  std::vector<size_t> parents;
};

/// One point of a stage's grid, with a run for each seed and fold.
using Configuration = std::vector<PlannedRun>;

struct Stage {
  std::string name;
  bool pretrains = false;
  std::vector<std::string> selected_axes;
  std::vector<Configuration> configurations;
};

struct SweepPlan {
  /// Reads a sweep file, and checks every option of every run. `output` overrides the file's.
  static SweepPlan read(const Path& file, const std::optional<Path>& output);

  Path output;
  std::vector<Stage> stages;
};

}  // namespace kronika::workflow
