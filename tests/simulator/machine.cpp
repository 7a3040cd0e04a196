#include "tests/simulator/machine.h"

#include "tests/simulator/grid.h"

namespace kronika::simulator {

void Queue::push(Work work) {
  throw_failure();
  if (!capture) milliseconds += work.name == "cublasLtMatmul" ? 10 : 1;
  if (!capture) return pending.push_back(std::move(work));
  refuse_unless(capture->violation.empty(), cudaErrorStreamCaptureInvalidated, "{}", capture->violation);
  capture->work.push_back(std::move(work));
}

void Queue::throw_failure() const {
  if (failure) throw Refusal<cudaError_t>(*failure);
}

Machine::Machine() { watch_for_bad_addresses(memory); }

void Machine::drain(Queue& queue, int64_t end) {
  if (queue.failure || queue.done >= end) return;
  memory.set_open(true);
  try {
    for (; queue.done < end; ++queue.done) {
      queue.pending.front().run(memory);
      memory.check_margins();
      queue.pending.pop_front();
    }
  } catch (const Refusal<cudaError_t>& refusal) {
    queue.failure = Refusal(refusal.status, "{}: {}", queue.pending.front().name, refusal.what());
  }
  memory.set_open(false);
}

void Machine::drain_all() {
  for (const auto& [handle, queue] : queues) drain(*queue, queue->end());
}

void Machine::forbid_during_capture(std::string_view call, const Queue* queue) {
  for (const auto& [handle, other] : queues) {
    if (!other->capture) continue;
    Capture& capture = *other->capture;
    const bool own_thread = capture.thread == std::this_thread::get_id();
    if (other.get() == queue || capture.mode == cudaStreamCaptureModeGlobal ||
        (own_thread && capture.mode == cudaStreamCaptureModeThreadLocal)) {
      const std::string violation = std::string(call) + " is not allowed while a graph is captured";
      if (capture.violation.empty()) capture.violation = violation;
      throw Refusal(cudaErrorStreamCaptureUnsupported, "{}", violation);
    }
  }
}

bool Machine::is_pinned(const void* pointer, int64_t bytes) const {
  const auto after = pinned.upper_bound(pointer);
  if (after == pinned.begin()) return false;
  const std::vector<std::byte>& all = std::prev(after)->second;
  return static_cast<const std::byte*>(pointer) - all.data() + bytes <= std::ssize(all);
}

Machine& machine() {
  static auto& instance = *new Machine;
  return instance;
}

}  // namespace kronika::simulator
