#include "nn/autograd.h"

#include <utility>

#include "kernels/elementwise.h"

namespace kronika::nn {

void Gradient::add(const Pass& pass, Tensor contribution) const {
  if (*sum_) {
    pass.run(kernels::Add{.source = std::move(contribution), .target = *sum_});
  } else {
    *sum_ = std::move(contribution);
  }
}

Tensor Pass::zeros(const Shape& shape) const {
  Tensor tensor = allocate(shape);
  if (!arena_.measures_only()) context_.stream().zero(tensor);
  return tensor;
}

Variable Pass::record(Tensor value, std::function<void(const Tensor&)> backward) {
  Variable result{.pass = this, .value = std::move(value)};
  if (training()) tape_.push_back({result.gradient, std::move(backward)});
  return result;
}

void Pass::backward() {
  for (; !tape_.empty(); tape_.pop_back()) {
    if (const Tensor gradient = std::exchange(tape_.back().gradient.sum(), {})) tape_.back().backward(gradient);
  }
}

}  // namespace kronika::nn
