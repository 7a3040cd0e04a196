#include "kernels/cuda/column_sums.cuh"
#include "kernels/gelu.h"
#include "kernels/tanh.h"

namespace kronika::kernels::cuda {
namespace {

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

struct TanhCurve {
  static KRONIKA_DEVICE float value(float x) {
    const float decay = ptx::exp2(fabsf(x) * (-2 * kLog2E));
    return copysignf((1 - decay) * ptx::reciprocal(1 + decay), x);
  }
  static KRONIKA_DEVICE float slope(float x) {
    const float y = value(x);
    return 1 - y * y;
  }
};

struct CurveArguments {
  RowWalk walk;
  const uint4* input;
  const float4* bias;
  uint4* output;
};

template <class Curve>
__global__ void __launch_bounds__(RowWalk::kThreads, 4) curve_kernel(const CurveArguments arguments) {
  const RowWalk& walk = arguments.walk;
  const Floats bias = walk.columns_of(arguments.bias);
  walk.for_each_row([&](int row) { return arguments.input[walk.at(row)]; },
                    [&](int row, uint4 input) {
                      Floats x = unpack(input) + bias;
                      unrolled<kChunkSize>([&](int i) { x[i] = Curve::value(x[i]); });
                      arguments.output[walk.at(row)] = pack(x);
                    });
}

struct SlopeArguments {
  RowWalk walk;
  const uint4* input;
  const float4* bias;
  uint4* gradient;
  ColumnSums bias_gradient;
};

constexpr int kSlopeBlocks = 3;  // on a multiprocessor

template <class Curve>
__global__ void __launch_bounds__(RowWalk::kThreads, kSlopeBlocks) slope_kernel(const SlopeArguments arguments) {
  const RowWalk& walk = arguments.walk;
  const Floats bias = walk.columns_of(arguments.bias);
  Floats bias_gradient{};
  walk.for_each_row([&](int row) { return TwoChunks{arguments.input[walk.at(row)], arguments.gradient[walk.at(row)]}; },
                    [&](int row, const TwoChunks& loaded) {
                      const Floats x = unpack(loaded.first) + bias;
                      Floats gradient = unpack(loaded.second);
                      unrolled<kChunkSize>([&](int i) { gradient[i] *= Curve::slope(x[i]); });
                      bias_gradient += gradient;
                      arguments.gradient[walk.at(row)] = pack(gradient);
                    });
  arguments.bias_gradient.store(walk, bias_gradient);
}

template <class Curve, class Operation>
void apply_curve(Backend& backend, const Operation& operation) {
  const RowWalk walk = RowWalk::in_strips(operation.input);
  run(backend, curve_kernel<Curve>, walk.geometry(backend),
      {walk, chunks_of(operation.input), operation.bias.template data<float4>(), chunks_of(operation.output)});
}

template <class Curve, class Operation>
void apply_slope(Backend& backend, const Operation& operation) {
  const RowWalk walk = RowWalk::in_strips(operation.input);
  Geometry geometry = walk.geometry(backend, kSlopeBlocks);
  const ColumnSums sums(backend, walk, geometry);
  run(backend, slope_kernel<Curve>, geometry,
      {walk, chunks_of(operation.input), operation.bias.template data<float4>(), chunks_of(operation.gradient), sums});
  const Tensor& bias_gradient = operation.bias_gradient;  // nvcc garbles braces around a dependent argument
  sums.add_to(backend, {bias_gradient});
}

}  // namespace

void launch(Backend& backend, const Gelu& operation) { apply_curve<GeluCurve>(backend, operation); }
void launch(Backend& backend, const GeluBackward& operation) { apply_slope<GeluCurve>(backend, operation); }
void launch(Backend& backend, const Tanh& operation) { apply_curve<TanhCurve>(backend, operation); }
void launch(Backend& backend, const TanhBackward& operation) { apply_slope<TanhCurve>(backend, operation); }

}  // namespace kronika::kernels::cuda
