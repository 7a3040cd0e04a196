#include "base/pipeline.h"

namespace kronika {

Pipeline::Pipeline(int threads, size_t capacity) : capacity_(capacity) {
  for (int index = 0; index < threads; ++index) {
    threads_.emplace_back([this, index](const std::stop_token& stop) { work(stop, index); });
  }
}

void Pipeline::work(const std::stop_token& stop, int index) {
  std::unique_lock lock(mutex_);
  while (wake_.wait(lock, stop, [this] { return !waiting_.empty(); }) && !stop.stop_requested()) {
    auto task = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    task(index);
    task = {};
    lock.lock();
  }
}

void Pipeline::submit(Job job, size_t weight) {
  if (threads_.empty()) {
    job(0)();
    return;
  }
  const auto is_ready = [](const std::future<Finish>& result) {
    return result.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  };
  while (!unfinished_.empty() && (weight_ + weight > capacity_ || is_ready(unfinished_.front().first))) finish_oldest();
  std::packaged_task<Finish(int)> task(std::move(job));
  unfinished_.emplace_back(task.get_future(), weight);
  weight_ += weight;
  {
    const std::lock_guard lock(mutex_);
    waiting_.push_back(std::move(task));
  }
  wake_.notify_one();
}

void Pipeline::finish_oldest() {
  auto [result, weight] = std::move(unfinished_.front());
  unfinished_.pop_front();
  weight_ -= weight;
  const Finish finish = result.get();
  result = {};
  finish();
}

void Pipeline::finish_all() {
  while (!unfinished_.empty()) finish_oldest();
}

}  // namespace kronika
