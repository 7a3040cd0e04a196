#include "kernels/spans.h"

#include "kernels/operands.h"

namespace kronika::kernels {

void check(const SpanSum& operation) {
  const Tensor& table = operation.width_table;
  const int64_t rows = operation.edges.rows();
  const Operands operands("SpanSum", operation.edges);
  operands.matrix("width_table", table, DType::fp32, table.rows(), table.columns());
  operands.require(table.rows() > 0, "there must be at least one width");
  operands.activations("edges", operation.edges, rows, 2 * table.columns());
  operands.activations("output", operation.output, rows * table.rows(), table.columns());
  operands.apart("edges and output", operation.edges, operation.output);
}

void check(const SpanSumBackward& operation) {
  const Tensor& gradient = operation.output_gradient;
  const int64_t rows = operation.edges_gradient.rows();
  const Operands operands("SpanSumBackward", gradient);
  operands.require(operation.widths > 0, "there must be at least one width");
  operands.activations("output_gradient", gradient, rows * operation.widths, gradient.columns());
  operands.activations("edges_gradient", operation.edges_gradient, rows, 2 * gradient.columns());
  operands.apart("edges_gradient and output_gradient", operation.edges_gradient, gradient);
}

}  // namespace kronika::kernels
