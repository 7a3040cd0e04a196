#include "kernels/layer_norm.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/layer_norm.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kronika::kernels::cpu::HWY_NAMESPACE {
namespace {

/// Null for an optional tensor that is absent.
template <class Element>
Element* row_of(const Tensor& tensor, int64_t row) {
  return tensor ? tensor.data<Element>() + row * tensor.stride() : nullptr;
}

template <class Element>
void normalize_row(const LayerNorm& operation, const uint32_t* column_keys, int64_t row) {
  const int64_t columns = operation.input.columns();
  const Element* const input = row_of<Element>(operation.input, row);
  const Element* const residual = row_of<Element>(operation.residual, row);
  const float* const bias = operation.bias.data<float>();
  const RowMask input_mask(operation.input_dropout, column_keys, row);
  const Vector input_scale = splat(operation.input_dropout.scale());
  HWY_ALIGN float values[kMaxLayerNormColumns];

  Vector sum = hn::Zero(kFloats);
  for_lanes(columns, [&](Lanes at) HWY_ATTR {
    Vector value = bias ? at.load(input) + at.load(bias) : at.load(input);
    value = input_mask.apply(at, value * input_scale);
    if (residual) value += at.load(residual);
    at.store(value, values);
    sum += value;
  });
  const Vector mean = splat(sum_of(sum) / columns);
  Vector squares = hn::Zero(kFloats);
  for_lanes(columns, [&](Lanes at) HWY_ATTR {
    const Vector centered = at.padded(at.load(values) - mean, 0);
    squares = hn::MulAdd(centered, centered, squares);
  });
  const float inverse_deviation = 1 / std::sqrt(sum_of(squares) / columns + operation.epsilon);

  Element* const saved = row_of<Element>(operation.normalized, row);
  Element* const output = row_of<Element>(operation.output, row);
  const float* const weight = operation.weight.data<float>();
  const float* const shift = operation.shift.data<float>();
  const RowMask output_mask(operation.output_dropout, column_keys, row);
  const Vector output_scale = splat(operation.output_dropout.scale());
  if (saved) operation.inverse_deviation.data<float>()[row] = inverse_deviation;
  for_lanes(columns, [&](Lanes at) HWY_ATTR {
    const Vector normalized = (at.load(values) - mean) * splat(inverse_deviation);
    if (saved) at.store(normalized, saved);
    at.store(output_mask.apply(at, hn::MulAdd(normalized, at.load(weight), at.load(shift)) * output_scale), output);
  });
}

template <class Element>
void layer_norm(Backend& backend, const LayerNorm& operation) {
  Scratch shared = backend.shared_scratch();
  const uint32_t* const column_keys = make_column_keys(operation.input.columns(), shared);
  backend.for_rows(operation.input.rows(), operation.input.columns(), [&](int64_t first, int64_t last) HWY_ATTR {
    for (int64_t row = first; row < last; ++row) normalize_row<Element>(operation, column_keys, row);
  });
}

/// The rows of `sums` gather the gradients of the weight, the shift and the bias.
template <class Element>
void differentiate_row(const LayerNormBackward& operation, const uint32_t* column_keys, int64_t row,
                       Matrix<float> sums) {
  const int64_t columns = sums.columns;
  const Element* const output_gradient = row_of<Element>(operation.output_gradient, row);
  const Element* const normalized = row_of<Element>(operation.normalized, row);
  const float* const weight = operation.weight.data<float>();
  const RowMask output_mask(operation.output_dropout, column_keys, row);
  const Vector output_scale = splat(operation.output_dropout.scale());
  HWY_ALIGN float weighted[kMaxLayerNormColumns];

  Vector sum = hn::Zero(kFloats);
  Vector projection = hn::Zero(kFloats);
  for_lanes(columns, [&](Lanes at) HWY_ATTR {
    const Vector gradient = output_mask.apply(at, at.load(output_gradient) * output_scale);
    const Vector value = at.load(normalized);
    const Vector product = gradient * at.load(weight);
    at.add(gradient * value, sums[0]);
    at.add(gradient, sums[1]);
    at.store(product, weighted);
    sum += product;
    projection = hn::MulAdd(product, value, projection);
  });

  const Vector mean = splat(sum_of(sum) / columns);
  const Vector mean_projection = splat(sum_of(projection) / columns);
  const Vector inverse_deviation = splat(operation.inverse_deviation.data<float>()[row]);
  Element* const input_gradient = row_of<Element>(operation.input_gradient, row);
  Element* const residual_gradient = row_of<Element>(operation.residual_gradient, row);
  const RowMask input_mask(operation.input_dropout, column_keys, row);
  const Vector input_scale = splat(operation.input_dropout.scale());
  for_lanes(columns, [&](Lanes at) HWY_ATTR {
    const Vector gradient =
        hn::NegMulAdd(at.load(normalized), mean_projection, at.load(weighted) - mean) * inverse_deviation;
    const Vector dropped = input_mask.apply(at, gradient * input_scale);
    if (residual_gradient) at.store(gradient, residual_gradient);
    at.store(dropped, input_gradient);
    at.add(dropped, sums[2]);
  });
}

template <class Element>
void layer_norm_backward(Backend& backend, const LayerNormBackward& operation) {
  Scratch shared = backend.shared_scratch();
  const uint32_t* const column_keys = make_column_keys(operation.normalized.columns(), shared);
  backend.sum_over_rows(operation.normalized.rows(), operation.normalized.columns(),
                        {operation.weight_gradient.data<float>(), operation.shift_gradient.data<float>(),
                         operation.bias_gradient.data<float>()},
                        [&](int64_t first, int64_t last, Matrix<float> sums) HWY_ATTR {
                          for (int64_t row = first; row < last; ++row) {
                            differentiate_row<Element>(operation, column_keys, row, sums);
                          }
                        });
}

}  // namespace
}  // namespace kronika::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kronika::kernels::cpu {
KRONIKA_CPU_LAUNCH_TYPED(LayerNorm, layer_norm, input)
KRONIKA_CPU_LAUNCH_TYPED(LayerNormBackward, layer_norm_backward, normalized)
}  // namespace kronika::kernels::cpu
#endif
