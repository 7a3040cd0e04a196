#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "kernels/matmul.h"

namespace kronika::kernels::cuda {

/// Matrix products by cuBLASLt, with one plan for each combination of shapes, types and alignments. A
/// product's variant is its algorithm's place among those that the library suggests.
class Products {
 public:
  Products(cudaStream_t stream, void* workspace, int64_t workspace_bytes, const Choices& choices);
  ~Products();

  /// Queues a product without an empty dimension. Returns false, having queued nothing, if it has a bias and cuBLASLt
  /// has no algorithm that adds one.
  bool multiply(const Matmul& product);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kronika::kernels::cuda
