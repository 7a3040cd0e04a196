#include "tests/reference/fused.h"

namespace kronika::reference {
namespace {

void drop_results_in(const Tensor& tensor, Results& results) {
  const auto* first = tensor.data<std::byte>();
  std::erase_if(results, [&](const Result& result) {
    return result.tensor.data<std::byte>() >= first && result.tensor.data<std::byte>() < first + tensor.size_bytes();
  });
}

Results through_parts(const auto& operation, Snapshot memory, const std::vector<Tensor>& scratch = {}) {
  Results results;
  operation.for_each_part([&](const Operation& part) {
    for (Result& result : evaluate(part, memory)) {
      memory.assume(result.tensor, rounded(result.estimate, result.tensor.dtype()));
      drop_results_in(result.tensor, results);
      results.push_back(std::move(result));
    }
  });
  for (const Tensor& tensor : scratch) {
    drop_results_in(tensor, results);
    results.push_back({.tensor = tensor, .content = Result::Content::any});
  }
  return results;
}

}  // namespace

Results results_of(const kernels::MatmulGelu& operation, const Snapshot& memory) {
  return through_parts(operation, memory);
}

Results results_of(const kernels::MatmulGeluBackward& operation, const Snapshot& memory) {
  return through_parts(operation, memory);
}

Results results_of(const kernels::FeedForward& operation, const Snapshot& memory) {
  if (operation.norm.normalized) return through_parts(operation, memory);
  return through_parts(operation, memory, {operation.up.gelu.input, operation.up.gelu.output, operation.down.c});
}

Results results_of(const kernels::FeedForwardBackward& operation, const Snapshot& memory) {
  return through_parts(operation, memory);
}

Results results_of(const kernels::WeightGradient& operation, const Snapshot& memory) {
  return through_parts(operation, memory);
}

Results results_of(const kernels::LinearLoss& operation, const Snapshot& memory) {
  return through_parts(operation, memory, {operation.logits.c, operation.scratch});
}

}  // namespace kronika::reference
