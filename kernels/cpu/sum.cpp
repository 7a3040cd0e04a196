#include "kernels/sum.h"

#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/sum.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kronika::kernels::cpu::HWY_NAMESPACE {
namespace {

template <class Element>
void column_sum(Backend& backend, const ColumnSum& operation) {
  const Matrix<Element> input(operation.input);
  backend.sum_over_rows(input.rows, input.columns, {operation.sums.data<float>()},
                        [&](int64_t first, int64_t last, Matrix<float> sums) HWY_ATTR {
                          for (int64_t row = first; row < last; ++row) add_row(input[row], sums[0], input.columns);
                        });
}

double sum_in_fp64(const float* values, int64_t count, bool squares) {
  constexpr hn::ScalableTag<double> kDoubles;
  auto lower_sum = hn::Zero(kDoubles);
  auto upper_sum = hn::Zero(kDoubles);
  for_lanes(count, [&](Lanes at) HWY_ATTR {
    const auto lower = hn::PromoteLowerTo(kDoubles, at.load(values));
    const auto upper = hn::PromoteUpperTo(kDoubles, at.load(values));
    lower_sum += squares ? lower * lower : lower;
    upper_sum += squares ? upper * upper : upper;
  });
  return hn::ReduceSum(kDoubles, lower_sum + upper_sum);
}

void sum(Backend& backend, const Sum& operation) {
  constexpr int64_t kPiece = 1 << 16;
  const int64_t count = operation.values.count();
  const int64_t pieces = ceil_div(count, kPiece);
  auto* const sums = backend.shared_scratch().take<double>(pieces);
  backend.for_tasks(pieces, [&](int64_t piece, Scratch) HWY_ATTR {
    const int64_t first = piece * kPiece;
    sums[piece] =
        sum_in_fp64(operation.values.data<float>() + first, std::min(kPiece, count - first), operation.squares);
  });
  *operation.total.data<double>() += std::accumulate(sums, sums + pieces, 0.0);
}

}  // namespace
}  // namespace kronika::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kronika::kernels::cpu {
KRONIKA_CPU_LAUNCH_TYPED(ColumnSum, column_sum, input)
KRONIKA_CPU_LAUNCH(Sum, sum)
}  // namespace kronika::kernels::cpu
#endif
