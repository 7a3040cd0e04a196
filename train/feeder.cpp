#include "train/feeder.h"

namespace kronika::train {

Feeder::Feeder(Stream& stream, const nn::BatchShape& largest, int first_position)
    : stream_(stream), batch_(first_position) {
  for (Slot& slot : slots_) {
    slot.staging = stream.allocate_staging(DType::int32, {nn::Inputs::buffer_count(largest)});
    slot.copied = stream.make_event();
  }
}

void Feeder::start(Source source) {
  thread_ = {};
  produced_ = consumed_;
  failure_ = nullptr;
  thread_ = std::jthread([this, source = std::move(source)](const std::stop_token& stop) {
    try {
      produce(source, stop);
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      failure_ = std::current_exception();
      changed_.notify_all();
    }
  });
}

void Feeder::produce(const Source& source, const std::stop_token& stop) {
  while (batch_.clear(), source(batch_)) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, stop, [this] { return produced_ - consumed_ < slots_.size(); });
    if (stop.stop_requested()) return;
    Slot& slot = slots_[produced_ % slots_.size()];
    lock.unlock();

    slot.copied->wait();
    batch_.pack(slot.staging);
    slot.fed = {batch_.shape(), batch_.token_count(), batch_.target_count()};

    lock.lock();
    ++produced_;
    changed_.notify_all();
  }
}

Feeder::Fed Feeder::next(const Tensor& buffer) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return produced_ > consumed_ || failure_; });
  if (produced_ == consumed_) std::rethrow_exception(failure_);
  const Slot& slot = slots_[consumed_++ % slots_.size()];
  const Shape used{nn::Inputs::buffer_count(slot.fed.shape)};
  stream_.copy(slot.staging.view(used), buffer.view(used));
  slot.copied->record();
  changed_.notify_all();
  return slot.fed;
}

}  // namespace kronika::train
