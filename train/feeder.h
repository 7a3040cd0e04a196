#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

#include "nn/batch.h"
#include "tensor/stream.h"

namespace kronika::train {

/// Prepares batches on a thread of its own, a few ahead of the device. The ring of staging buffers also keeps the host
/// from queueing more than a few batches of work, so a stop is noticed soon.
class Feeder {
 public:
  struct Fed {
    nn::BatchShape shape;
    int64_t tokens = 0;
    int64_t targets = 0;
  };
  /// Fills an empty batch, or returns false when there are no more.
  using Source = std::function<bool(nn::Batch&)>;

  Feeder(Stream& stream, const nn::BatchShape& largest, int first_position);

  /// Forgets what was prepared from the source before.
  void start(Source source);
  /// Queues the copy of the next batch, which must exist, to the start of `buffer`. Throws what the source threw.
  Fed next(const Tensor& buffer);

 private:
  struct Slot {
    Tensor staging;
    std::unique_ptr<Event> copied;
    Fed fed;
  };
  void produce(const Source& source, const std::stop_token& stop);

  Stream& stream_;
  nn::Batch batch_;
  std::array<Slot, 3> slots_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  size_t produced_ = 0;
  size_t consumed_ = 0;
  std::exception_ptr failure_;
  std::jthread thread_;
};

}  // namespace kronika::train
