#include "kernels/weight_gradient.h"

#include <fmt/format.h>

#include "kernels/fusion.h"
#include "kernels/operands.h"

namespace kronika::kernels {

void check(const WeightGradient& operation) {
  check_parts(operation);
  const Matmul& product = operation.product;
  const Operands operands("WeightGradient", product.a);
  operands.require(product.transpose_a && !product.transpose_b && product.accumulate, "the product must add a^T b");
  operands.matrix("c", product.c, DType::fp32, product.m(), product.n());
}

Work work_of(const WeightGradient& operation) {
  const auto& [product, bias_gradient] = operation;
  Work work{.name = fmt::format("WeightGradient {}x{}{}", product.m(), product.n(), bias_gradient ? " + bias" : ""),
            .rows = product.k(),
            .bytes = bytes_of({product.a, product.b, product.c, product.c}),
            .consumed = {product.c}};
  if (bias_gradient) work.consumed.push_back(bias_gradient);
  work.results = work.consumed;
  return fused_work(operation, product.a.dtype() == DType::bf16 && product.k() > 0 && product.c.count() > 0,
                    std::move(work));
}

}  // namespace kronika::kernels
