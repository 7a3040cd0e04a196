#pragma once

#include <cstdint>
#include <string_view>

namespace kronika::optim {

enum class Decay { cosine, linear, constant };
std::string_view name_of(Decay decay);

/// Transformers' schedules: a linear rise from 0 over the warm-up, then a decay that would reach 0 after the last step.
struct Schedule {
  double peak = 0;
  Decay decay = Decay::cosine;
  double warmup_share = 0;
  int64_t total_steps = 0;

  /// `step` counts from 0.
  double learning_rate(int64_t step) const;
};

}  // namespace kronika::optim
