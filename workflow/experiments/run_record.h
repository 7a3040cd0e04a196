#pragma once

#include "workflow/experiments/plan.h"

namespace kronika::workflow {

constexpr const char* kRecordFile = "sweep.json";

/// What a sweep notes in the folder of each of its runs.
struct RunRecord {
  /// Nothing if there is none.
  static std::optional<RunRecord> read(const Path& folder);
  void write(const Path& folder) const;

  std::string stage;
  size_t stage_index = 0;
  size_t order = 0;  // of its configuration in the stage
  Settings settings;
  std::vector<std::string> selected_axes;
  Assignments options;
  std::string start;  // the run of the stage before, which is chosen once
  /// The file that stands for a split corpus among the test sets, and that corpus's name.
  std::string test_file;
  std::string test_name;
  std::string status;  // "running", "finished" or "failed"
};

/// The score by which runs are selected, higher being better: the best development F1, whose epoch is the model, or
/// minus the last validation loss. Nothing if the run has neither.
std::optional<double> development_score(const Path& folder);

}  // namespace kronika::workflow
