#include "kernels/gelu.h"

#include "kernels/cpu/interleaving.h"
#include "kernels/tanh.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/gelu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kronika::kernels::cpu::HWY_NAMESPACE {
namespace {

struct Normal {
  Vector distribution;
  Vector density;
};

/// The standard normal distribution, within 3e-7, by formula 26.2.17 of Abramowitz and Stegun.
HWY_INLINE Normal normal_at(Vector x) {
  constexpr float kPeak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  const Vector t = splat(1) / hn::MulAdd(hn::Abs(x), splat(0.2316419F), splat(1));
  Vector series = splat(1.330274429F * kPeak);
  for (const float coefficient : {-1.821255978F, 1.781477937F, -0.356563782F, 0.319381530F}) {
    series = hn::MulAdd(series, t, splat(coefficient * kPeak));
  }
  const Vector bell = exp2(x * x * splat(-kLog2E / 2));
  const Vector tail = series * t * bell;
  return {hn::IfNegativeThenElse(x, tail, splat(1) - tail), bell * splat(kPeak)};
}

struct GeluCurve {
  static HWY_INLINE Vector value(Vector x) { return x * normal_at(x).distribution; }
  static HWY_INLINE Vector slope(Vector x) {
    const Normal normal = normal_at(x);
    return hn::MulAdd(x, normal.density, normal.distribution);
  }
};

struct TanhCurve {
  static HWY_INLINE Vector value(Vector x) {
    const Vector decay = exp2(hn::Abs(x) * splat(-2 * kLog2E));
    return hn::CopySign((splat(1) - decay) / (splat(1) + decay), x);
  }
  static HWY_INLINE Vector slope(Vector x) { return hn::NegMulAdd(value(x), value(x), splat(1)); }
};

template <class Curve, class Element, class Operation>
void apply_curve(Backend& backend, const Operation& operation) {
  const Matrix<Element> input(operation.input);
  const Matrix<Element> output(operation.output);
  const float* const bias = operation.bias.template data<float>();
  backend.for_rows(input.rows, input.columns, [&](int64_t first, int64_t last) HWY_ATTR {
    for (int64_t row = first; row < last; ++row) {
      for_lanes_together(
          input.columns,
          [bias, source = input[row]](Lanes at) HWY_ATTR { return Curve::value(at.load(source) + at.load(bias)); },
          [target = output[row]](Lanes at, Vector value) HWY_ATTR { at.store(value, target); });
    }
  });
}

template <class Curve, class Element, class Operation>
void apply_slope(Backend& backend, const Operation& operation) {
  const Matrix<Element> input(operation.input);
  const Matrix<Element> gradients(operation.gradient);
  const float* const bias = operation.bias.template data<float>();
  const auto differentiate = [&](int64_t first, int64_t last, Matrix<float> sums) HWY_ATTR {
    for (int64_t row = first; row < last; ++row) {
      for_lanes_together(
          input.columns,
          [bias, source = input[row]](Lanes at) HWY_ATTR { return Curve::slope(at.load(source) + at.load(bias)); },
          [sums, target = gradients[row]](Lanes at, Vector slope) HWY_ATTR {
            const Vector gradient = at.load(target) * slope;
            at.store(gradient, target);
            at.add(gradient, sums[0]);
          });
    }
  };
  backend.sum_over_rows(input.rows, input.columns, {operation.bias_gradient.template data<float>()}, differentiate);
}

template <class Element>
void gelu(Backend& backend, const Gelu& operation) {
  apply_curve<GeluCurve, Element>(backend, operation);
}

template <class Element>
void gelu_backward(Backend& backend, const GeluBackward& operation) {
  apply_slope<GeluCurve, Element>(backend, operation);
}

template <class Element>
void tanh_forward(Backend& backend, const Tanh& operation) {
  apply_curve<TanhCurve, Element>(backend, operation);
}

template <class Element>
void tanh_backward(Backend& backend, const TanhBackward& operation) {
  apply_slope<TanhCurve, Element>(backend, operation);
}

}  // namespace
}  // namespace kronika::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kronika::kernels::cpu {
KRONIKA_CPU_LAUNCH_TYPED(Gelu, gelu, input)
KRONIKA_CPU_LAUNCH_TYPED(GeluBackward, gelu_backward, input)
KRONIKA_CPU_LAUNCH_TYPED(Tanh, tanh_forward, input)
KRONIKA_CPU_LAUNCH_TYPED(TanhBackward, tanh_backward, input)
}  // namespace kronika::kernels::cpu
#endif
