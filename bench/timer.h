#pragma once

#include <functional>

#include "tensor/stream.h"

namespace kronika::bench {

/// Times work on a device. A GPU starts with a cold cache, since a micro-batch's activations are far larger than it.
/// The CPU keeps its cache, which its micro-batches are sized to use.
class Timer {
 public:
  explicit Timer(Stream& stream);
  double seconds(const std::function<void()>& work) const;

 private:
  Stream& stream_;
  Tensor cache_filler_;
};

}  // namespace kronika::bench
