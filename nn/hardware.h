#pragma once

#include <optional>

#include "base/options.h"
#include "nn/config.h"
#include "tensor/device.h"
#include "tensor/dtype.h"

namespace kronika::nn {

/// Where and how a model computes.
struct Hardware {
  Device device = Device::cpu;
  DType precision = DType::fp32;
  int threads = 1;
  bool int8_products = false;  // in the layers, whose activations are then bf16
};

/// What the user asked for. The rest follows from what the job was given.
struct HardwareRequest {
  std::optional<Device> device;
  std::optional<DType> precision;
  std::optional<int> threads;
  int gpu_index = 0;  // not an option

  void declare(Options& options);
  /// For one of `processes` that share this machine. Refuses what cannot run `config`.
  Hardware resolve(const Config& config, int processes = 1) const;
  /// Likewise, where the precision may be int8.
  Hardware resolve_for_tagging(const Config& config) const;
};

}  // namespace kronika::nn
