#pragma once

#include <vector_types.h>

#include <functional>

namespace kronika::simulator {

class DeviceMemory;

constexpr int kMaxThreads = 1024;

struct Launch {
  dim3 grid;
  int threads = 0;
  int shared_bytes = 0;
  std::function<void()> kernel;  // with its arguments
};

/// Runs every block, one after another, or throws the Refusal of the first fault. One call at a time.
void run_grid(const Launch& launch, const DeviceMemory& memory);

/// From now on a bad address in a kernel is a fault, and the host's touching `memory` ends the program with a message.
void watch_for_bad_addresses(const DeviceMemory& memory);

}  // namespace kronika::simulator
