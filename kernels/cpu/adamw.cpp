#include "kernels/adamw.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/adamw.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kronika::kernels::cpu::HWY_NAMESPACE {
namespace {

/// Updates elements `first` up to `last`, whose weights all decay or all do not.
void update(const AdamW& operation, double gradient_scale, double weight_decay, int64_t first, int64_t last) {
  if (first >= last) return;
  float* const weights = operation.weights.data<float>() + first;
  float* const gradients = operation.gradients.data<float>() + first;
  float* const first_moments = operation.first_moments.data<float>() + first;
  float* const second_moments = operation.second_moments.data<float>() + first;
  BFloat16* const working = operation.working_weights ? operation.working_weights.data<BFloat16>() + first : nullptr;
  const Vector scale = splat(gradient_scale);
  const Vector beta1 = splat(operation.beta1);
  const Vector beta2 = splat(operation.beta2);
  const Vector rest1 = splat(1 - operation.beta1);
  const Vector rest2 = splat(1 - operation.beta2);
  const Vector epsilon = splat(operation.epsilon);
  const Vector decay = splat(1 - operation.learning_rate * weight_decay);
  const Vector step_size = splat(operation.learning_rate / (1 - std::pow(operation.beta1, operation.update)));
  const Vector correction = splat(1 / std::sqrt(1 - std::pow(operation.beta2, operation.update)));

  for_lanes(last - first, [&](Lanes at) HWY_ATTR {
    const Vector gradient = at.load(gradients) * scale;
    const Vector mean = hn::MulAdd(beta1, at.load(first_moments), rest1 * gradient);
    const Vector square = hn::MulAdd(beta2, at.load(second_moments), rest2 * gradient * gradient);
    const Vector direction = mean / hn::MulAdd(hn::Sqrt(square), correction, epsilon);
    const Vector weight = hn::NegMulAdd(step_size, direction, at.load(weights) * decay);
    at.store(hn::Zero(kFloats), gradients);
    at.store(mean, first_moments);
    at.store(square, second_moments);
    at.store(weight, weights);
    if (working) at.store(weight, working);
  });
}

void adamw(Backend& backend, const AdamW& operation) {
  const double targets = *operation.target_count.data<double>();
  const double norm = std::sqrt(*operation.squared_norm.data<double>()) / targets;
  const double scale = std::min(1.0, operation.max_norm / (norm + 1e-6)) / targets;
  backend.for_elements(operation.weights.count(), [&](int64_t first, int64_t last) HWY_ATTR {
    if (std::isfinite(norm)) {
      update(operation, scale, operation.weight_decay, first, std::min(last, operation.decayed_count));
      update(operation, scale, 0, std::max(first, operation.decayed_count), last);
    } else {
      std::fill_n(operation.gradients.data<float>() + first, last - first, 0.0F);
    }
  });
}

}  // namespace
}  // namespace kronika::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kronika::kernels::cpu {
KRONIKA_CPU_LAUNCH(AdamW, adamw)
}  // namespace kronika::kernels::cpu
#endif
