#pragma once

#include <memory>

#include "tensor/stream.h"
#include "train/ranks/world.h"

namespace kronika::train {

/// Collectives on contiguous tensors of one device, in the order of its stream.
class Exchange {
 public:
  virtual ~Exchange() = default;
  /// fp32 or fp64, in place. Every rank gets the same bytes.
  virtual void sum(const Tensor& values) = 0;
  /// From rank 0.
  virtual void broadcast(const Tensor& values) = 0;
};

/// On MPI for the CPU and on NCCL for a GPU, where `world` may be null for a single rank.
std::unique_ptr<Exchange> make_exchange(World* world, Stream& stream);

/// Defined only in builds with CUDA.
std::unique_ptr<Exchange> make_nccl_exchange(World* world, Stream& stream);

}  // namespace kronika::train
