#include "kernels/gelu.h"

#include "kernels/operands.h"

namespace kronika::kernels {

void check(const Gelu& operation) {
  const Tensor& input = operation.input;
  const Operands operands("Gelu", input);
  operands.like("input", input, input);
  operands.elements("bias", operation.bias, DType::fp32, input.columns());
  operands.like("output", operation.output, input);
}

void check(const GeluBackward& operation) {
  const Tensor& input = operation.input;
  const Operands operands("GeluBackward", input);
  operands.like("input", input, input);
  operands.elements("bias", operation.bias, DType::fp32, input.columns());
  operands.like("gradient", operation.gradient, input);
  operands.elements("bias_gradient", operation.bias_gradient, DType::fp32, input.columns());
}

}  // namespace kronika::kernels
