#include "kernels/gather.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/gather.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kronika::kernels::cpu::HWY_NAMESPACE {
namespace {

template <class Element>
void gather(Backend& backend, const Gather& operation) {
  const Matrix<Element> input(operation.input);
  const Matrix<Element> output(operation.output);
  const int32_t* const indices = operation.indices.data<int32_t>();
  backend.for_rows(output.rows, output.columns, [&](int64_t first, int64_t last) HWY_ATTR {
    for (int64_t row = first; row < last; ++row) {
      if (indices[row] < 0) {
        zero_matrix(output.slice_rows(row, 1));
      } else {
        std::copy_n(input[indices[row]], output.columns, output[row]);
      }
    }
  });
}

template <class Element>
void gather_backward(Backend& backend, const GatherBackward& operation) {
  const Matrix<Element> source(operation.output_gradient);
  const Matrix<Element> target(operation.input_gradient);
  const int32_t* const indices = operation.indices.data<int32_t>();
  backend.for_rows(source.rows, source.columns, [&](int64_t first, int64_t last) HWY_ATTR {
    for (int64_t row = first; row < last; ++row) {
      if (indices[row] >= 0) add_row(source[row], target[indices[row]], source.columns);
    }
  });
}

}  // namespace
}  // namespace kronika::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kronika::kernels::cpu {
KRONIKA_CPU_LAUNCH_TYPED(Gather, gather, input)
KRONIKA_CPU_LAUNCH_TYPED(GatherBackward, gather_backward, output_gradient)
}  // namespace kronika::kernels::cpu
#endif
