#include "kernels/matmul.h"

#include "kernels/operands.h"

namespace kronika::kernels {

void check(const Matmul& operation) {
  constexpr auto kStrided = Operands::Rows::strided;
  const Operands operands("Matmul", operation.a);
  const auto factor = [&](std::string_view field, const Tensor& tensor, bool transposed, int64_t rows,
                          int64_t columns) {
    operands.activations(field, tensor, transposed ? columns : rows, transposed ? rows : columns, kStrided);
  };
  const DType result_type = operation.c.dtype() == DType::fp32 ? DType::fp32 : operands.activation_type();
  operands.matrix("c", operation.c, result_type, operation.m(), operation.n(), kStrided);
  factor("a", operation.a, operation.transpose_a, operation.m(), operation.k());
  factor("b", operation.b, operation.transpose_b, operation.k(), operation.n());
  for (const PackedFactor& part : operation.packed_b) {
    operands.require(operation.a.device() == Device::cpu && !operation.transpose_a && operation.transpose_b,
                     "packed_b is for a b^T on the CPU");
    operands.require(part.columns * std::ssize(operation.packed_b) == operation.n() && part.depth == operation.k() &&
                         (part.precision == operation.a.dtype() || part.precision == DType::int8),
                     "packed_b must have the shape of b, and the type of a or int8");
  }
  if (operation.bias) operands.elements("bias", operation.bias, result_type, operation.n());
  operands.require(!operation.bias || !operation.accumulate, "bias and accumulate exclude each other");
  operands.apart("c and a", operation.c, operation.a);
  operands.apart("c and b", operation.c, operation.b);
}

}  // namespace kronika::kernels
