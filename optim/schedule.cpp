#include "optim/schedule.h"

#include <cmath>
#include <numbers>

namespace kronika::optim {

std::string_view name_of(Decay decay) {
  return decay == Decay::cosine ? "cosine" : decay == Decay::linear ? "linear" : "constant";
}

double Schedule::learning_rate(int64_t step) const {
  const auto now = static_cast<double>(step);
  const auto total = static_cast<double>(total_steps);
  const double warmup = std::ceil(warmup_share * total);
  if (now < warmup) return peak * now / warmup;
  const double done = (now - warmup) / (total - warmup);
  if (decay == Decay::cosine) return peak * (1 + std::cos(std::numbers::pi * done)) / 2;
  return decay == Decay::linear ? peak * (1 - done) : peak;
}

}  // namespace kronika::optim
