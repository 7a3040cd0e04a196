#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "tensor/stream.h"

namespace kronika::kernels {

/// When a device reaches the present end of its stream.
class Timestamp {
 public:
  explicit Timestamp(const Stream& stream);
  /// The stream must have been waited for.
  double seconds_since(const Timestamp& earlier) const;

 private:
  std::shared_ptr<void> event_;  // on a GPU
  std::chrono::steady_clock::time_point time_ = std::chrono::steady_clock::now();
};

/// While it lives, Nsight shows this thread's launches under `name`. It is an NVTX range, which costs nothing
/// otherwise.
class TraceRange {
 public:
  explicit TraceRange(const char* name);
  ~TraceRange();
  TraceRange(const TraceRange&) = delete;
  TraceRange& operator=(const TraceRange&) = delete;
};

/// Copies of contiguous tensors on their device. Undefined ones are left out.
class Backup {
 public:
  Backup(Stream& stream, std::span<const Tensor> tensors);
  void restore() const;

 private:
  Stream& stream_;
  std::vector<std::pair<Tensor, Tensor>> copies_;  // each with its original
};

/// Times work on a device. A GPU starts with a cold cache, since a micro-batch's activations are far larger than it.
/// The CPU keeps its cache, which its micro-batches are sized to use.
class Timer {
 public:
  explicit Timer(Stream& stream);
  double seconds(const std::function<void()>& work) const;
  /// Of `repeats` runs that follow an untimed one. Each starts from `inputs`.
  double median_seconds(const Backup& inputs, int repeats, const std::function<void()>& work) const;

 private:
  Stream& stream_;
  Tensor cache_filler_;
};

double median(std::vector<double> values);

}  // namespace kronika::kernels
