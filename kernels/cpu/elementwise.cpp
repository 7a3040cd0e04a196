#include "kernels/elementwise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kronika::kernels::cpu::HWY_NAMESPACE {
namespace {

template <class Element>
void add(Backend& backend, const Add& operation) {
  backend.for_elements(operation.source.count(), [&](int64_t first, int64_t last) HWY_ATTR {
    add_row(operation.source.data<Element>() + first, operation.target.data<Element>() + first, last - first);
  });
}

void narrow(Backend& backend, const Narrow& operation) {
  backend.for_elements(operation.source.count(), [&](int64_t first, int64_t last) HWY_ATTR {
    copy_row(operation.source.data<float>() + first, operation.target.data<BFloat16>() + first, last - first);
  });
}

}  // namespace
}  // namespace kronika::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kronika::kernels::cpu {
KRONIKA_CPU_LAUNCH_TYPED(Add, add, source)
KRONIKA_CPU_LAUNCH(Narrow, narrow)
}  // namespace kronika::kernels::cpu
#endif
