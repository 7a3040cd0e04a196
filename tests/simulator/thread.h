#pragma once

#include <driver_types.h>
#include <vector_types.h>

#include <boost/context/detail/fcontext.hpp>
#include <cstddef>
#include <cstdint>
#include <source_location>
#include <span>
#include <string>
#include <vector>

/// A simulated thread, as the code of a kernel and of its instructions sees it.
namespace kronika::simulator {

constexpr int kLanes = 32;

class DeviceMemory;
using Site = std::source_location;
using Fiber = boost::context::detail::fcontext_t;

struct Block {
  uint3 index;
  dim3 size;
  dim3 grid_size;
  std::span<std::byte> shared;
  const DeviceMemory* memory;
};

struct PendingCopy {
  void* target;
  const void* source;  // null for zeros
  int group;
};

struct Thread {
  uint3 index;
  const Block* block;
  std::vector<PendingCopy> copies;
  int committed_groups;

  Fiber fiber;  // where it goes on
  Thread* next_lane;
  struct Warp* warp;
};

/// Null outside kernels.
extern constinit thread_local Thread* running;

/// The work of an instruction that a warp does together, given each lane's operands.
using Collective = void(std::span<void* const, kLanes> operands);

/// Stops the running thread at an instruction, and returns the fiber that runs next, or null to go on.
Fiber arrive(Collective* collective, void* operands, Site site);
Fiber arrive_at_barrier(Site site);

/// Inlined, so that a fiber resumes within its kernel: a `return` after a switch is always mispredicted.
[[gnu::always_inline]] inline void switch_to(Fiber next, Fiber& own) {
  if (!next) return;
  const auto [previous, slot] = boost::context::detail::jump_fcontext(next, static_cast<void*>(&own));
  *static_cast<Fiber*>(slot) = previous;
}

/// Returns once all lanes of the warp have come and `collective` is done.
[[gnu::always_inline]] inline void meet(Collective* collective, void* operands, Site site) {
  Fiber& own = running->fiber;
  switch_to(arrive(collective, operands, site), own);
}

/// Abandons the kernel, whose stream then fails with `status`.
[[noreturn]] void fault(cudaError_t status, const std::string& message);

/// "attention.cu:120"
std::string text_of(Site site);

}  // namespace kronika::simulator
