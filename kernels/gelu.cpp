#include "kernels/gelu.h"

#include "kernels/operands.h"
#include "kernels/tanh.h"

namespace kronika::kernels {
namespace {

template <class Operation>
void check_curve(std::string_view name, const Operation& operation) {
  const Tensor& input = operation.input;
  const Operands operands(name, input);
  operands.like("input", input, input);
  operands.elements("bias", operation.bias, DType::fp32, input.columns());
  if constexpr (requires { operation.output; }) {
    operands.like("output", operation.output, input);
  } else {
    operands.like("gradient", operation.gradient, input);
    operands.elements("bias_gradient", operation.bias_gradient, DType::fp32, input.columns());
  }
}

}  // namespace

void check(const Gelu& operation) { check_curve("Gelu", operation); }
void check(const GeluBackward& operation) { check_curve("GeluBackward", operation); }
void check(const Tanh& operation) { check_curve("Tanh", operation); }
void check(const TanhBackward& operation) { check_curve("TanhBackward", operation); }

}  // namespace kronika::kernels
