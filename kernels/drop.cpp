#include "kernels/drop.h"

#include "kernels/operands.h"

namespace kronika::kernels {

void check(const Drop& operation) {
  const Tensor& input = operation.input;
  const Operands operands("Drop", input);
  operands.like("input", input, input);
  operands.dropout("dropout", operation.dropout, input.rows());
  operands.like("output", operation.output, input);
}

}  // namespace kronika::kernels
