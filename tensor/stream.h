#pragma once

#include <functional>
#include <memory>

#include "tensor/tensor.h"

namespace kronika {

/// A point in a stream that any thread can wait for.
class Event {
 public:
  virtual ~Event() = default;
  virtual void record() = 0;
  /// Returns once the work queued before the last `record` is done, or at once if there was none.
  virtual void wait() = 0;
};

/// The ordered queue of work on one device, and the source of that device's memory. On the CPU, work is done when
/// the call returns. On a GPU it is only queued, and its tensors must stay alive until it is done.
class Stream {
 public:
  /// `index` chooses among the visible GPUs. A missing or too old card is an Error.
  static std::unique_ptr<Stream> open(Device device, int index = 0);
  virtual ~Stream() = default;

  virtual Device device() const = 0;
  virtual const DeviceInfo& info() const = 0;
  virtual void* native() const = 0;  // the cudaStream_t
  virtual int64_t free_memory_bytes() const = 0;

  /// Uninitialised memory of the device.
  virtual std::shared_ptr<void> allocate_bytes(int64_t bytes) = 0;
  /// Host memory that the device copies to and from without stopping the host.
  virtual std::shared_ptr<void> allocate_staging_bytes(int64_t bytes) = 0;
  virtual void synchronize() = 0;
  virtual std::unique_ptr<Event> make_event() = 0;
  /// Returns a function that repeats `work`, which is not done yet. A GPU replays a CUDA graph: the same kernels on
  /// the same addresses, so `work` may not allocate device memory or wait.
  virtual std::function<void()> record(std::function<void()> work) = 0;

  Tensor allocate(DType dtype, const Shape& shape);
  Tensor allocate_staging(DType dtype, const Shape& shape);
  /// Between contiguous tensors of one type and size, on the host or on this device.
  void copy(const Tensor& source, const Tensor& target);
  void zero(const Tensor& target);
  /// A new copy on the device, complete on return.
  Tensor upload(const Tensor& source);
  /// The elements in host memory, complete on return: the tensor itself if that is where it is.
  Tensor to_host(const Tensor& source);

 protected:
  virtual void copy_bytes(const void* source, void* target, int64_t bytes) = 0;
  virtual void zero_bytes(void* target, int64_t bytes) = 0;
};

}  // namespace kronika
