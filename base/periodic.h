#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace kronika {

/// A thread that calls `action`, which must not throw, at every interval until it is destroyed.
inline std::jthread run_periodically(double interval_seconds, std::function<void()> action) {
  return std::jthread([interval_seconds, action = std::move(action)](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any wake;
    const std::chrono::duration<double> interval(interval_seconds);
    while (!wake.wait_for(lock, stop, interval, [&stop] { return stop.stop_requested(); })) action();
  });
}

}  // namespace kronika
