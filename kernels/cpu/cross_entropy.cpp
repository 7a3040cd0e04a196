#include "kernels/cross_entropy.h"

#include <cmath>

#include "kernels/cpu/interleaving.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/cross_entropy.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kronika::kernels::cpu::HWY_NAMESPACE {
namespace {

/// Returns the loss of a row that has a target.
template <class Element>
float score_row(const CrossEntropy& operation, Matrix<Element> row, int32_t target, Scratch scratch) {
  const int64_t classes = operation.classes;
  const float* const bias = operation.bias.data<float>();
  Element* const logits = row.data;
  float* const values = fp32_workspace(row, scratch).data;

  Vector maxima = splat(kMinusInfinity);
  for_lanes(classes, [&](Lanes at) HWY_ATTR {
    const Vector value = at.load(logits) + at.load(bias);
    at.store(value, values);
    maxima = hn::Max(maxima, at.padded(value, kMinusInfinity));
  });
  const float maximum = hn::ReduceMax(kFloats, maxima);
  const float margin = maximum - values[target];

  // Summing in pieces keeps the many small terms from being rounded away beside a large one.
  constexpr int64_t kPiece = 1024;
  double sum = 0;
  for (int64_t first = 0; first < classes; first += kPiece) {
    sum += exponentiate(values + first, std::min(kPiece, classes - first), 1, maximum);
  }

  if (operation.write_gradient) {
    values[target] = static_cast<float>(values[target] - sum);
    const Vector factor = splat(static_cast<float>(1 / sum));
    for_lanes(classes, [&](Lanes at) HWY_ATTR { at.store(at.load(values) * factor, logits); });
  }
  return margin + static_cast<float>(std::log(sum));
}

template <class Element>
void cross_entropy(Backend& backend, const CrossEntropy& operation) {
  const Matrix<Element> logits(operation.logits);
  backend.for_tasks(logits.rows, [&](int64_t index, Scratch scratch) HWY_ATTR {
    const Matrix<Element> row = logits.slice_rows(index, 1);
    const int32_t target = operation.targets.data<int32_t>()[index];
    operation.losses.data<float>()[index] = target < 0 ? 0 : score_row(operation, row, target, scratch);
    const int64_t written = target < 0 ? 0 : operation.classes;
    if (operation.write_gradient) zero_matrix(row.slice_columns(written, row.columns - written));
  });
}

}  // namespace
}  // namespace kronika::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kronika::kernels::cpu {
KRONIKA_CPU_LAUNCH_TYPED(CrossEntropy, cross_entropy, logits)
}  // namespace kronika::kernels::cpu
#endif
