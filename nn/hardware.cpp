#include "nn/hardware.h"

#include <algorithm>

#include "base/environment.h"
#include "base/log.h"
#include "kernels/context.h"

namespace kronika::nn {
namespace {

/// A job that was given a GPU must not spend its day on the CPU unnoticed.
Device default_device() {
  const GpuSurvey survey = survey_gpus();
  const bool granted = environment_number("PBS_NGPUS").value_or(0) > 0 || environment_text("SLURM_GPUS_ON_NODE");
  require(!survey.gpus.empty() || !(survey.broken || granted),
          "the GPU cannot be used: {}; --device cpu runs without it", survey.problem);
  return survey.gpus.empty() ? Device::cpu : Device::cuda;
}

}  // namespace

void HardwareRequest::declare(Options& options) {
  options.add_choice("device", device, "Where to compute (default: the GPU, if there is one)",
                     {Device::cpu, Device::cuda});
  options.add_choice("precision", precision,
                     "Of products; int8 only tags, on the CPU (default: the faster of the others)",
                     {DType::bf16, DType::fp32, DType::int8});
  options.add("threads", threads, "CPU threads of each process (default: the cores granted)", {.low = 1, .high = 1024});
}

Hardware HardwareRequest::resolve(const Config& config, int processes) const {
  require<UsageError>(precision != DType::int8,
                      "--precision int8 only tags and evaluates with a finished model; use bf16 or fp32 here");
  Hardware hardware{.device = device ? *device : default_device(),
                    .threads = threads.value_or(std::max(1, granted_cores() / processes))};
  const bool on_gpu = hardware.device == Device::cuda;
  hardware.precision = precision.value_or(on_gpu || kernels::cpu::has_fast_bf16() ? DType::bf16 : DType::fp32);
  if (on_gpu) {
    require<UsageError>(hardware.precision == DType::bf16,
                        "a GPU computes in bf16 only; drop --precision fp32 or add --device cpu");
    const int head_size = config.hidden_size / config.heads;
    require<UsageError>(head_size == 64 || head_size == 32,
                        "a GPU needs attention heads 64 or 32 wide, not {}; --device cpu takes any", head_size);
  }
  return hardware;
}

Hardware HardwareRequest::resolve_for_tagging(const Config& config) const {
  if (precision != DType::int8) return resolve(config);
  require<UsageError>((device ? *device : default_device()) == Device::cpu,
                      "a GPU computes in bf16 only; drop --precision int8 or add --device cpu");
  Hardware hardware = HardwareRequest{Device::cpu, DType::bf16, threads}.resolve(config);
  hardware.int8_products = true;
  return hardware;
}

}  // namespace kronika::nn
