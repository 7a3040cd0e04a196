#pragma once

#include "base/json.h"
#include "train/profile.h"

/// What the `bench` commands print.
namespace kronika::apps {

using Figures = nlohmann::ordered_json;

Figures figures_of(const train::Setup& setup);
Figures figures_of(const train::Profile& profile);

/// As one JSON object, or as a line for each figure and then a table of the "operations".
void print_figures(const Figures& figures, bool as_json);

}  // namespace kronika::apps
