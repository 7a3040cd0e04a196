#include "kernels/gather.h"

#include "kernels/operands.h"

namespace kronika::kernels {

void check(const Gather& operation) {
  const Tensor& input = operation.input;
  const Operands operands("Gather", input);
  operands.like("input", input, input);
  operands.activations("output", operation.output, operation.output.rows(), input.columns());
  operands.elements("indices", operation.indices, DType::int32, operation.output.rows());
  operands.apart("input and output", input, operation.output);
}

void check(const GatherBackward& operation) {
  const Tensor& gradient = operation.output_gradient;
  const Operands operands("GatherBackward", gradient);
  operands.like("output_gradient", gradient, gradient);
  operands.elements("indices", operation.indices, DType::int32, gradient.rows());
  operands.activations("input_gradient", operation.input_gradient, operation.input_gradient.rows(), gradient.columns());
  operands.apart("input_gradient and output_gradient", operation.input_gradient, gradient);
}

}  // namespace kronika::kernels
