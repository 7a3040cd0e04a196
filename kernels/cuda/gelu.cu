#include "kernels/cuda/column_sums.cuh"
#include "kernels/cuda/gelu.cuh"
#include "kernels/gelu.h"
#include "kernels/tanh.h"

namespace kronika::kernels::cuda {
namespace {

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
