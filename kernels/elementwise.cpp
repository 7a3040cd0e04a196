#include "kernels/elementwise.h"

#include "kernels/operands.h"

namespace kronika::kernels {

void check(const Add& operation) {
  const Operands operands("Add", operation.source);
  const int64_t count = operation.source.count();
  operands.elements("source", operation.source, operands.activation_type(), count);
  operands.elements("target", operation.target, operands.activation_type(), count);
  operands.require(count % 8 == 0, "the count must be a multiple of 8");
}

void check(const Narrow& operation) {
  const Operands operands("Narrow", operation.source);
  const int64_t count = operation.source.count();
  operands.elements("source", operation.source, DType::fp32, count);
  operands.elements("target", operation.target, DType::bf16, count);
  operands.require(count % 8 == 0, "the count must be a multiple of 8");
}

}  // namespace kronika::kernels
