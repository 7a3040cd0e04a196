#include "kernels/binary_cross_entropy.h"

#include <cmath>

#include "kernels/cpu/plain.h"

namespace kronika::kernels::cpu {
namespace {

/// Turns the logits of one row into their gradient, and returns its loss.
template <class Element>
float differentiate(std::span<Element> logits, const float* bias, std::span<const int32_t> targets) {
  float loss = 0;
  for (int64_t column = 0; column < std::ssize(logits); ++column) {
    const float sign = std::ranges::count(targets, column + 1) > 0 ? -1 : 1;
    const float wrongness = sign * (static_cast<float>(logits[column]) + bias[column]);
    const float odds = std::exp(-std::abs(wrongness));
    loss += std::max(wrongness, 0.0F) + std::log1p(odds);
    logits[column] = Element(sign * (wrongness < 0 ? odds : 1) / (1 + odds));
  }
  return loss;
}

}  // namespace

void launch(Backend& backend, const BinaryCrossEntropy& operation) {
  const Matrix<int32_t> targets(operation.targets);
  with_matrix(operation.logits, [&]<class Element>(Matrix<Element> logits) {
    backend.for_rows(logits.rows, logits.columns, [&](int64_t first, int64_t last) {
      for (int64_t row = first; row < last; ++row) {
        const int64_t counted = targets[row][0] < 0 ? 0 : operation.classes;
        operation.losses.data<float>()[row] = differentiate(
            std::span(logits[row], counted), operation.bias.data<float>(), std::span(targets[row], targets.columns));
        std::fill(logits[row] + counted, logits[row] + logits.columns, Element(0.0F));
      }
    });
  });
}

}  // namespace kronika::kernels::cpu
