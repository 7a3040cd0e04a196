#include "kernels/cuda/column_sums.cuh"
#include "kernels/gelu.h"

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

KRONIKA_DEVICE float gelu(float x) { return fmaxf(x, 0) - fabsf(x) * Normal(x).tail; }

KRONIKA_DEVICE float gelu_slope(float x) {
  const Normal normal(x);
  return (x < 0 ? normal.tail : 1 - normal.tail) + x * normal.bell * Normal::kPeak;
}

struct GeluArguments {
  RowWalk walk;
  const uint4* input;
  const float4* bias;
  uint4* output;
};

__global__ void __launch_bounds__(RowWalk::kThreads, 4) gelu_kernel(const GeluArguments arguments) {
  const RowWalk& walk = arguments.walk;
  const Floats bias = walk.columns_of(arguments.bias);
  walk.for_each_row([&](int row) { return arguments.input[walk.at(row)]; },
                    [&](int row, uint4 input) {
                      Floats x = unpack(input) + bias;
                      unrolled<kChunkSize>([&](int i) { x[i] = gelu(x[i]); });
                      arguments.output[walk.at(row)] = pack(x);
                    });
}

struct GeluBackwardArguments {
  RowWalk walk;
  const uint4* input;
  const float4* bias;
  uint4* gradient;
  ColumnSums bias_gradient;
};

constexpr int kGeluBackwardBlocks = 3;  // on a multiprocessor

__global__ void __launch_bounds__(RowWalk::kThreads, kGeluBackwardBlocks)
    gelu_backward_kernel(const GeluBackwardArguments arguments) {
  const RowWalk& walk = arguments.walk;
  const Floats bias = walk.columns_of(arguments.bias);
  Floats bias_gradient{};
  walk.for_each_row([&](int row) { return TwoChunks{arguments.input[walk.at(row)], arguments.gradient[walk.at(row)]}; },
                    [&](int row, const TwoChunks& loaded) {
                      const Floats x = unpack(loaded.first) + bias;
                      Floats gradient = unpack(loaded.second);
                      unrolled<kChunkSize>([&](int i) { gradient[i] *= gelu_slope(x[i]); });
                      bias_gradient += gradient;
                      arguments.gradient[walk.at(row)] = pack(gradient);
                    });
  arguments.bias_gradient.store(walk, bias_gradient);
}

}  // namespace

void launch(Backend& backend, const Gelu& operation) {
  const RowWalk walk = RowWalk::in_strips(operation.input);
  run(backend, gelu_kernel, walk.geometry(backend),
      {walk, chunks_of(operation.input), operation.bias.data<float4>(), chunks_of(operation.output)});
}

void launch(Backend& backend, const GeluBackward& operation) {
  const RowWalk walk = RowWalk::in_strips(operation.input);
  Geometry geometry = walk.geometry(backend, kGeluBackwardBlocks);
  const ColumnSums sums(backend, walk, geometry);
  run(backend, gelu_backward_kernel, geometry,
      {walk, chunks_of(operation.input), operation.bias.data<float4>(), chunks_of(operation.gradient), sums});
  sums.add_to(backend, {operation.bias_gradient});
}

}  // namespace kronika::kernels::cuda
