#pragma once

#include "train/outcome.h"
#include "train/settings.h"
#include "train/task.h"

namespace kronika::train {

/// Trains `task` in the run folder `settings.output`, from its newest checkpoint if it has one, until the model is
/// written or a time limit or a signal stops the run.
///
/// Settings left to the trainer are filled in. `options` are bound to these settings and to the task's own, and are
/// then written to config.yaml. `warnings` about them are logged once, when all checks have passed.
Outcome train(Task& task, TrainSettings& settings, const Options& options,
              const std::vector<std::string>& warnings = {});

/// All that must stay the same for a run to go on.
Identity run_identity(const Task& task, Recipe recipe);

}  // namespace kronika::train
