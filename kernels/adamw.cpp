#include "kernels/adamw.h"

#include "kernels/operands.h"

namespace kronika::kernels {

void check(const AdamW& operation) {
  const Operands operands("AdamW", operation.weights);
  const int64_t count = operation.weights.count();
  operands.elements("weights", operation.weights, DType::fp32, count);
  operands.elements("gradients", operation.gradients, DType::fp32, count);
  operands.elements("first_moments", operation.first_moments, DType::fp32, count);
  operands.elements("second_moments", operation.second_moments, DType::fp32, count);
  if (operation.working_weights) operands.elements("working_weights", operation.working_weights, DType::bf16, count);
  operands.elements("squared_norm", operation.squared_norm, DType::fp64, 1, sizeof(double));
  operands.elements("target_count", operation.target_count, DType::fp64, 1, sizeof(double));
  operands.require(count % 8 == 0, "the count of weights must be a multiple of 8");
  operands.require(operation.decayed_count >= 0 && operation.decayed_count <= count && operation.decayed_count % 8 == 0,
                   "decayed_count must be a multiple of 8, up to the count of weights");
  operands.require(operation.update >= 1, "updates count from 1");
  operands.require(operation.beta1 >= 0 && operation.beta1 < 1 && operation.beta2 >= 0 && operation.beta2 < 1,
                   "the betas must be in [0, 1)");
  operands.require(operation.learning_rate >= 0 && operation.epsilon >= 0 && operation.weight_decay >= 0,
                   "learning_rate, epsilon and weight_decay may not be negative");
  operands.require(operation.max_norm > 0, "max_norm must be positive, or infinite for no clipping");
}

}  // namespace kronika::kernels
