#include "kernels/cross_entropy.h"

#include "kernels/operands.h"

namespace kronika::kernels {

void check(const CrossEntropy& operation) {
  const Tensor& logits = operation.logits;
  const Operands operands("CrossEntropy", logits);
  operands.like("logits", logits, logits);
  operands.elements("bias", operation.bias, DType::fp32, logits.columns());
  operands.elements("targets", operation.targets, DType::int32, logits.rows(), sizeof(int32_t));
  operands.elements("losses", operation.losses, DType::fp32, logits.rows(), sizeof(float));
  operands.require(operation.classes > 0 && operation.classes <= logits.columns(),
                   "classes must be between 1 and the columns of the logits");
}

}  // namespace kronika::kernels
