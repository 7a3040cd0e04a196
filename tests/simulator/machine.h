#pragma once

#include <driver_types.h>

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "tests/simulator/memory.h"
#include "tests/simulator/refusal.h"

namespace kronika::simulator {

struct Work {
  std::string name;
  std::function<void(const DeviceMemory&)> run;
};

struct Capture {
  cudaStreamCaptureMode mode;
  std::thread::id thread = std::this_thread::get_id();
  std::vector<Work> work;
  std::string violation;  // the first call that was not allowed
};

/// A stream. Its work is done as late as CUDA allows: only when someone waits for it.
struct Queue {
  int card = 0;
  std::deque<Work> pending;
  int64_t done = 0;
  int64_t milliseconds = 0;  // at the end of the queue: a product of cuBLASLt takes 10, and anything else 1
  std::optional<Capture> capture;
  std::optional<Refusal<cudaError_t>> failure;  // lasts as long as the stream

  int64_t end() const { return done + std::ssize(pending); }
  void push(Work work);
  void throw_failure() const;
};

/// The state behind the stand-ins of CUDA's runtime. Whoever uses it holds `lock`.
struct Machine {
  Machine();

  /// Does the work before position `end`. A fault is kept in the queue.
  void drain(Queue& queue, int64_t end);
  void drain_all();
  /// Refuses a call that a capture in progress forbids, and spoils that capture. `queue` is the call's own, if any.
  void forbid_during_capture(std::string_view call, const Queue* queue = nullptr);
  bool is_pinned(const void* pointer, int64_t bytes) const;

  std::mutex lock;
  DeviceMemory memory;
  std::map<const void*, std::vector<std::byte>> pinned;
  std::map<cudaStream_t, std::shared_ptr<Queue>> queues;
  std::map<std::pair<int, const void*>, int> shared_bytes_allowed;  // by card and kernel
};

/// Never destroyed, because the destructors of other statics may still call CUDA.
Machine& machine();

}  // namespace kronika::simulator
