#pragma once

#include "kernels/cuda/kernel.cuh"

namespace kronika::kernels::cuda {

/// The standard normal distribution at x, from one exponential and one reciprocal, without a branch.
struct Normal {
  /// Abramowitz and Stegun's formula 26.2.17, whose error is below 7.5e-8.
  KRONIKA_DEVICE explicit Normal(float x) : bell(ptx::exp2(x * x * (-0.5F * kLog2E))) {
    const float t = ptx::reciprocal(1 + 0.2316419F * fabsf(x));
    float series = kPeak * 1.330274429F;
    series = series * t - kPeak * 1.821255978F;
    series = series * t + kPeak * 1.781477937F;
    series = series * t - kPeak * 0.356563782F;
    series = series * t + kPeak * 0.319381530F;
    tail = series * t * bell;
  }

  static constexpr float kPeak = 0.3989422804F;  // the density is kPeak bell
  float bell;
  float tail;  // the probability of a value above |x|
};

struct GeluCurve {
  static KRONIKA_DEVICE float value(float x) { return fmaxf(x, 0) - fabsf(x) * Normal(x).tail; }
  static KRONIKA_DEVICE float slope(float x) {
    const Normal normal(x);
    return (x < 0 ? normal.tail : 1 - normal.tail) + x * normal.bell * Normal::kPeak;
  }
};

}  // namespace kronika::kernels::cuda
