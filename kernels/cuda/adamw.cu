#include "kernels/adamw.h"
#include "kernels/cuda/kernel.cuh"

namespace kronika::kernels::cuda {
namespace {

constexpr int kQuadSize = 4;

struct AdamWArguments {
  float4* weights;
  float4* gradients;
  float4* first_moments;
  float4* second_moments;
  uint2* working_weights;
  int64_t quads;
  int64_t decayed_quads;
  const double* squared_norm;
  const double* target_count;
  double max_norm;
  float beta1, one_minus_beta1;
  float beta2, one_minus_beta2;
  float decay_factor;       // 1 - learning_rate weight_decay
  float step_size;          // learning_rate / (1 - beta1^update)
  float second_correction;  // 1 / sqrt(1 - beta2^update)
  float epsilon;
};

/// A thread takes four parameters at a time, so that each access of a warp is one run of bytes.
__global__ void __launch_bounds__(kFlatThreads, 4) adamw_kernel(const AdamWArguments arguments) {
  // What turns a summed gradient into a clipped mean, or -1 to skip the update. Only one thread pays for the fp64.
  float* shared_scale = shared_memory<float>();
  if (threadIdx.x == 0) {
    const double norm = sqrt(*arguments.squared_norm) / *arguments.target_count;
    const double scale = fmin(1.0, arguments.max_norm / (norm + 1e-6)) / *arguments.target_count;
    *shared_scale = norm < INFINITY ? static_cast<float>(scale) : -1;
  }
  ptx::sync_block();
  const float scale = *shared_scale;

  for_each_index(arguments.quads, [&](int64_t quad) {
    if (scale < 0) {
      arguments.gradients[quad] = float4{};
      return;
    }
    float4 weights = arguments.weights[quad];
    const float4 gradients = arguments.gradients[quad];
    float4 firsts = arguments.first_moments[quad];
    float4 seconds = arguments.second_moments[quad];
    const float decay_factor = quad < arguments.decayed_quads ? arguments.decay_factor : 1;
    const auto update = [&](float& weight, float summed_gradient, float& first, float& second) {
      const float gradient = summed_gradient * scale;
      first = arguments.beta1 * first + arguments.one_minus_beta1 * gradient;
      second = arguments.beta2 * second + arguments.one_minus_beta2 * gradient * gradient;
      const float deviation = ptx::square_root(second) * arguments.second_correction + arguments.epsilon;
      weight = weight * decay_factor - arguments.step_size * first * ptx::reciprocal(deviation);
    };
    update(weights.x, gradients.x, firsts.x, seconds.x);
    update(weights.y, gradients.y, firsts.y, seconds.y);
    update(weights.z, gradients.z, firsts.z, seconds.z);
    update(weights.w, gradients.w, firsts.w, seconds.w);
    arguments.weights[quad] = weights;
    arguments.gradients[quad] = float4{};
    arguments.first_moments[quad] = firsts;
    arguments.second_moments[quad] = seconds;
    if (arguments.working_weights != nullptr) {
      arguments.working_weights[quad] = uint2{ptx::pack(weights.x, weights.y), ptx::pack(weights.z, weights.w)};
    }
  });
}

}  // namespace

void launch(Backend& backend, const AdamW& operation) {
  const int64_t quads = operation.weights.count() / kQuadSize;
  const auto correction = [&](double beta) { return 1 - std::pow(beta, static_cast<double>(operation.update)); };
  Geometry geometry = flat_geometry(backend, quads, 24);
  geometry.shared_bytes = sizeof(float);
  run(backend, adamw_kernel, geometry,
      {.weights = operation.weights.data<float4>(),
       .gradients = operation.gradients.data<float4>(),
       .first_moments = operation.first_moments.data<float4>(),
       .second_moments = operation.second_moments.data<float4>(),
       .working_weights = operation.working_weights.data<uint2>(),
       .quads = quads,
       .decayed_quads = operation.decayed_count / kQuadSize,
       .squared_norm = operation.squared_norm.data<double>(),
       .target_count = operation.target_count.data<double>(),
       .max_norm = operation.max_norm,
       .beta1 = static_cast<float>(operation.beta1),
       .one_minus_beta1 = static_cast<float>(1 - operation.beta1),
       .beta2 = static_cast<float>(operation.beta2),
       .one_minus_beta2 = static_cast<float>(1 - operation.beta2),
       .decay_factor = static_cast<float>(1 - operation.learning_rate * operation.weight_decay),
       .step_size = static_cast<float>(operation.learning_rate / correction(operation.beta1)),
       .second_correction = static_cast<float>(1 / std::sqrt(correction(operation.beta2))),
       .epsilon = static_cast<float>(operation.epsilon)});
}

}  // namespace kronika::kernels::cuda
