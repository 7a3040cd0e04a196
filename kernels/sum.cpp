#include "kernels/sum.h"

#include "kernels/operands.h"

namespace kronika::kernels {

void check(const ColumnSum& operation) {
  const Operands operands("ColumnSum", operation.input);
  operands.like("input", operation.input, operation.input);
  operands.elements("sums", operation.sums, DType::fp32, operation.input.columns());
}

void check(const Sum& operation) {
  const Operands operands("Sum", operation.values);
  operands.elements("values", operation.values, DType::fp32, operation.values.count());
  operands.elements("total", operation.total, DType::fp64, 1, sizeof(double));
}

}  // namespace kronika::kernels
