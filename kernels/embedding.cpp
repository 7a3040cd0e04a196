#include "kernels/embedding.h"

#include "kernels/operands.h"

namespace kronika::kernels {

void check(const Embedding& operation) {
  const Tensor& output = operation.output;
  const Operands operands("Embedding", output);
  operands.like("output", output, output);
  for (const Lookup& lookup : operation.lookups) {
    operands.matrix("table", lookup.table, DType::fp32, lookup.table.rows(), output.columns());
    operands.elements("ids", lookup.ids, DType::int32, output.rows());
  }
}

void check(const EmbeddingBackward& operation) {
  const Tensor& gradient = operation.output_gradient;
  const Operands operands("EmbeddingBackward", gradient);
  operands.like("output_gradient", gradient, gradient);
  operands.elements("ids", operation.ids, DType::int32, gradient.rows());
  operands.elements("order", operation.order, DType::int32, gradient.rows());
  operands.matrix("table_gradient", operation.table_gradient, DType::fp32, operation.table_gradient.rows(),
                  gradient.columns());
}

}  // namespace kronika::kernels
