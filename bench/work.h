#pragma once

#include <vector>

#include "tests/reference/operation.h"

namespace kronika::bench {

/// The least that an operation must do, whatever its kernel really does.
struct Work {
  double bytes = 0;              // each tensor read once and written once
  double flops = 0;              // of matrix products only
  std::vector<Tensor> consumed;  // inputs that it overwrites
};

/// Attention's sequences must all have their `max_length`.
Work work_of(const reference::Operation& operation, Stream& stream);

}  // namespace kronika::bench
