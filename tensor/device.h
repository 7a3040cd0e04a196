#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kronika {

enum class Device { cpu, cuda };

constexpr std::string_view name_of(Device device) { return device == Device::cpu ? "cpu" : "cuda"; }

struct DeviceInfo {
  std::string name;
  int64_t memory_bytes = 0;
  int compute_capability = 0;  // 86 for sm_86; 0 on the CPU
  int multiprocessors = 0;
  int shared_memory_per_block = 0;  // with the opt-in call
  int shared_memory_per_multiprocessor = 0;
};

struct GpuSurvey {
  std::vector<DeviceInfo> gpus;
  std::string problem;         // why `gpus` is empty
  bool broken = false;         // a card is there, but its driver cannot run this program
  std::string driver_version;  // the newest CUDA that the driver runs
};

/// The GPUs that this process may use. Needs no driver.
GpuSurvey survey_gpus();

DeviceInfo describe_cpu();

}  // namespace kronika
