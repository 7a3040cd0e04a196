#pragma once

#include <string>
#include <vector>

#include "nn/hardware.h"

namespace kronika::nn {

struct Candidate {
  int32_t id = 0;
  std::string token;  // decoded, with its leading space
  double probability = 0;
};

/// For each mask token in `text`, the `count` likeliest tokens by the model in `folder`, the best first.
std::vector<std::vector<Candidate>> fill_mask(const Path& folder, std::string_view text, int count,
                                              const HardwareRequest& request);

}  // namespace kronika::nn
