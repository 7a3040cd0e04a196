#pragma once

#include <optional>

#include "train/outcome.h"

namespace kronika::train {

/// How many ranks mpiexec, srun or `launch_ranks` started, if this process is one of theirs.
std::optional<int> launched_rank_count();

/// Whether that was `launch_ranks`.
bool launched_by_kronika();

/// Runs this program's command line again, as `count` ranks on this machine, and passes stop signals on to them. If
/// they fail, that is an Error.
Outcome launch_ranks(int count);

}  // namespace kronika::train
