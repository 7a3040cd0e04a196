#include "kernels/layer_norm.h"

#include "base/error.h"
#include "kernels/operands.h"

namespace kronika::kernels {
namespace {

/// What both directions share.
template <class Operation>
void check_rows(const Operands& operands, const Operation& operation, const Tensor& rows) {
  require(rows.columns() > 0 && rows.columns() <= kMaxLayerNormColumns,
          "LayerNorm takes a hidden size of 8 to {}, not {}", kMaxLayerNormColumns, rows.columns());
  operands.elements("weight", operation.weight, DType::fp32, rows.columns());
  operands.dropout("input_dropout", operation.input_dropout, rows.rows());
  operands.dropout("output_dropout", operation.output_dropout, rows.rows());
  operands.require(operation.input_dropout.rate == 0 || operation.output_dropout.rate == 0,
                   "at most one of the two dropouts may be on");
}

}  // namespace

void check(const LayerNorm& operation) {
  const Tensor& input = operation.input;
  const Operands operands("LayerNorm", input);
  operands.like("input", input, input);
  check_rows(operands, operation, input);
  if (operation.bias) operands.elements("bias", operation.bias, DType::fp32, input.columns());
  if (operation.residual) operands.like("residual", operation.residual, input);
  operands.elements("shift", operation.shift, DType::fp32, input.columns());
  operands.require(operation.epsilon >= 0, "epsilon may not be negative");
  operands.like("output", operation.output, input);
  if (operation.normalized || operation.inverse_deviation) {
    operands.like("normalized", operation.normalized, input);
    operands.elements("inverse_deviation", operation.inverse_deviation, DType::fp32, input.rows());
    operands.apart("normalized and output", operation.normalized, operation.output);
  }
}

void check(const LayerNormBackward& operation) {
  const Tensor& gradient = operation.output_gradient;
  const int64_t columns = gradient.columns();
  const Operands operands("LayerNormBackward", gradient);
  operands.like("output_gradient", gradient, gradient);
  check_rows(operands, operation, gradient);
  operands.like("normalized", operation.normalized, gradient);
  operands.elements("inverse_deviation", operation.inverse_deviation, DType::fp32, gradient.rows());
  operands.like("input_gradient", operation.input_gradient, gradient);
  if (operation.residual_gradient) operands.like("residual_gradient", operation.residual_gradient, gradient);
  operands.apart("residual_gradient and input_gradient", operation.residual_gradient, operation.input_gradient);
  if (operation.bias_gradient) operands.elements("bias_gradient", operation.bias_gradient, DType::fp32, columns);
  operands.elements("weight_gradient", operation.weight_gradient, DType::fp32, columns);
  operands.elements("shift_gradient", operation.shift_gradient, DType::fp32, columns);
}

}  // namespace kronika::kernels
