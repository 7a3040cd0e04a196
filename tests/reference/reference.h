#pragma once

#include "tests/reference/operation.h"
#include "tests/reference/snapshot.h"

namespace kronika::reference {

/// What a tensor, or a part of one, holds after an operation.
struct Result {
  enum class Content { estimated, not_finite, any };

  std::string name;
  Tensor tensor;
  Estimate estimate;
  Content content = Content::estimated;
};
using Results = std::vector<Result>;

/// All that the operation writes, given the memory before it. Every other byte must stay as it is.
Results evaluate(const Operation& operation, const Snapshot& memory);

}  // namespace kronika::reference
