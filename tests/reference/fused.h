#pragma once

#include "tests/reference/reference.h"

/// A fused operation is judged by the references of its parts, each of which may round what it hands on.
namespace kronika::reference {

Results results_of(const kernels::MatmulGelu& operation, const Snapshot& memory);
Results results_of(const kernels::MatmulGeluBackward& operation, const Snapshot& memory);
Results results_of(const kernels::FeedForward& operation, const Snapshot& memory);
Results results_of(const kernels::FeedForwardBackward& operation, const Snapshot& memory);
Results results_of(const kernels::WeightGradient& operation, const Snapshot& memory);
Results results_of(const kernels::LinearLoss& operation, const Snapshot& memory);

}  // namespace kronika::reference
