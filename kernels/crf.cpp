#include "kernels/crf.h"

#include "base/error.h"
#include "kernels/operands.h"

namespace kronika::kernels {

void check(const Crf& operation) {
  const Tensor& emissions = operation.emissions;
  const Tensor& offsets = operation.sequences.offsets;
  const int64_t rows = emissions.rows();
  const int64_t columns = emissions.columns();
  const Operands operands("Crf", emissions);
  operands.like("emissions", emissions, emissions);
  require(columns <= kMaxCrfClasses, "Crf: emissions may have at most {} columns, not {}", kMaxCrfClasses, columns);
  operands.require(operation.classes > 0 && operation.classes <= columns,
                   "classes must be between 1 and the columns of the emissions");
  operands.elements("bias", operation.bias, DType::fp32, columns);
  operands.matrix("transitions", operation.transitions, DType::fp32, columns, columns);
  operands.elements("start", operation.start, DType::fp32, columns);
  operands.elements("end", operation.end, DType::fp32, columns);
  operands.elements("sequences.offsets", offsets, DType::int32, offsets.rows(), sizeof(int32_t));
  operands.require(offsets.rows() > 0, "offsets need at least the leading 0");
  operands.elements("targets", operation.targets, DType::int32, rows, sizeof(int32_t));
  operands.matrix("scratch", operation.scratch, DType::fp32, rows, 2 * columns);
  operands.elements("losses", operation.losses, DType::fp32, rows, sizeof(float));
  operands.matrix("transitions_gradient", operation.transitions_gradient, DType::fp32, columns, columns);
  operands.elements("start_gradient", operation.start_gradient, DType::fp32, columns);
  operands.elements("end_gradient", operation.end_gradient, DType::fp32, columns);
}

}  // namespace kronika::kernels
