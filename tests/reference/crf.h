#pragma once

#include <span>

#include "tests/reference/estimate.h"

namespace kronika::reference {

/// The parameters of a CRF, or their gradients, without padding.
struct CrfScores {
  Estimate transitions;
  Estimate start;  // a row
  Estimate end;    // a row
};

struct CrfOutcome {
  Estimate loss;
  Estimate emissions_gradient;
  CrfScores gradients;
};

/// Forward-backward over one sequence that is not empty. The emissions include their bias.
CrfOutcome differentiate_crf(const Estimate& emissions, const CrfScores& scores, std::span<const int32_t> targets);

}  // namespace kronika::reference
