#pragma once

#include "kernels/context.h"
#include "kernels/dropout.h"

namespace kronika::kernels {

constexpr int64_t kMaxLayerNormColumns = 4096;

///     sum = input_dropout(input + bias) + residual
///     normalized = (sum - mean) / sqrt(variance + epsilon)           for each row; the variance divides by columns
///     output = output_dropout(normalized * weight + shift)
///
/// At most one of the two dropouts is on.
struct LayerNorm {
  Tensor input;  // activations [rows, columns]
  Tensor bias;   // optional, fp32 [columns]
  Dropout input_dropout;
  Tensor residual;  // optional, like input
  Tensor weight;    // fp32 [columns]
  Tensor shift;     // fp32 [columns]
  float epsilon = 0;
  Dropout output_dropout;
  Tensor output;  // like input
  // Both or neither, for the way back:
  Tensor normalized;         // like input, and may be the input itself
  Tensor inverse_deviation;  // fp32 [rows]
};
KRONIKA_OPERATION(LayerNorm)

/// Overwrites the gradients of activations and adds to those of parameters. Each of the two overwritten gradients may
/// be `output_gradient` or `normalized` itself, though not the same one.
struct LayerNormBackward {
  Tensor output_gradient;
  Tensor normalized;
  Tensor inverse_deviation;
  Tensor weight;
  Dropout input_dropout;
  Dropout output_dropout;
  Tensor input_gradient;
  Tensor residual_gradient;  // optional
  Tensor bias_gradient;      // optional
  Tensor weight_gradient;
  Tensor shift_gradient;
};
KRONIKA_OPERATION(LayerNormBackward)

}  // namespace kronika::kernels
