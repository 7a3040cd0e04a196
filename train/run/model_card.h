#pragma once

#include "base/options.h"

namespace kronika::train {

/// Writes the README.md of a finished run's model, with its recipe, data and scores. It names files without their
/// folders, since a card is published. One that somebody else wrote stays.
void write_model_card(const Path& run, const Options& options);

}  // namespace kronika::train
