#pragma once

#include <driver_types.h>

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <typeinfo>

#include "tests/simulator/grid.h"

/// How stand-ins other than those of CUDA's runtime put work on a stream.
namespace kronika::simulator {

/// Leaves a refusal for cudaGetLastError. Messages call the kernel by the type of its arguments.
void queue_kernel(cudaStream_t stream, const void* kernel, const std::type_info& type,
                  std::span<const std::byte> arguments, Launch launch);

/// `work` runs with device memory open, and may throw a Refusal, which fails the stream.
cudaError_t queue_work(cudaStream_t stream, std::string name, std::function<void(const DeviceMemory&)> work);

}  // namespace kronika::simulator
