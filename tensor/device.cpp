#include "tensor/device.h"

#include <fstream>

#include "base/environment.h"
#include "base/version.h"
#include "tensor/cuda_stream.h"

namespace kronika {

GpuSurvey survey_gpus() {
  if constexpr (kBuiltWithCuda) return survey_cuda_devices();
  return {.problem = "this program was built without CUDA; build it with `make CUDA=1`"};
}

DeviceInfo describe_cpu() {
  DeviceInfo info{.name = "CPU", .memory_bytes = granted_memory_bytes()};
  std::ifstream processors("/proc/cpuinfo");
  for (std::string line; std::getline(processors, line);) {
    if (line.starts_with("model name")) {
      info.name = line.substr(line.find(':') + 2);
      break;
    }
  }
  return info;
}

}  // namespace kronika
