#include "kernels/binary_cross_entropy.h"

#include "kernels/operands.h"

namespace kronika::kernels {

void check(const BinaryCrossEntropy& operation) {
  const Tensor& logits = operation.logits;
  const Tensor& targets = operation.targets;
  const Operands operands("BinaryCrossEntropy", logits);
  operands.like("logits", logits, logits);
  operands.require(operation.classes > 0 && operation.classes <= logits.columns(),
                   "classes must be between 1 and the columns of the logits");
  operands.elements("bias", operation.bias, DType::fp32, logits.columns());
  operands.require(targets.columns() > 0, "targets need at least one column");
  operands.elements("targets", targets, DType::int32, logits.rows() * targets.columns(), sizeof(int32_t));
  operands.elements("losses", operation.losses, DType::fp32, logits.rows(), sizeof(float));
}

}  // namespace kronika::kernels
