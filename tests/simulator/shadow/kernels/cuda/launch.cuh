#pragma once

#include <type_traits>
#include <typeinfo>

#include "tests/simulator/builtins.h"
#include "tests/simulator/runtime.h"

/// Takes the place of kernels/cuda/launch.cuh, which states the contracts.
namespace kronika::kernels::cuda {

template <class Arguments>
void launch_kernel(void (*kernel)(Arguments), dim3 grid, int threads, int shared_bytes, cudaStream_t stream,
                   const Arguments& arguments) {
  static_assert(std::is_trivially_copyable_v<Arguments> && sizeof arguments <= 4096);
  Arguments copy = arguments;
#if __has_builtin(__builtin_clear_padding)
  __builtin_clear_padding(&copy);  // stale bytes could look like host pointers
#endif
  simulator::queue_kernel(stream, reinterpret_cast<const void*>(kernel), typeid(Arguments),
                          std::as_bytes(std::span(&copy, 1)), {grid, threads, shared_bytes, [=] { kernel(copy); }});
}

template <class Layout>
Layout* shared_memory() {
  return reinterpret_cast<Layout*>(simulator::running->block->shared.data());
}

}  // namespace kronika::kernels::cuda
