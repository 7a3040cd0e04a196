#pragma once

#include "train/pretrain.h"

namespace kronika::workflow {

/// Checks the machine and, if `settings` name data, the run, and prints a line for each check to standard output. A
/// failed check does not stop the others. Returns whether none failed.
bool doctor(train::PretrainSettings settings);

}  // namespace kronika::workflow
