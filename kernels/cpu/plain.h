#pragma once

#include "kernels/cpu/backend.h"

/// For operations that are too small a share of a step to be compiled for each instruction set.
namespace kronika::kernels::cpu {

/// Calls `body` with the Matrix of the activations, in their own type.
template <class Body>
void with_matrix(const Tensor& activations, const Body& body) {
  if (activations.dtype() == DType::bf16) {
    body(Matrix<BFloat16>(activations));
  } else {
    body(Matrix<float>(activations));
  }
}

}  // namespace kronika::kernels::cpu
