#include "kernels/embedding.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/embedding.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kronika::kernels::cpu::HWY_NAMESPACE {
namespace {

template <class Element>
void embedding(Backend& backend, const Embedding& operation) {
  const Matrix<Element> output(operation.output);
  backend.for_rows(output.rows, output.columns, [&](int64_t first, int64_t last) HWY_ATTR {
    for (int64_t row = first; row < last; ++row) {
      std::array<const float*, 3> entries{};
      std::ranges::transform(operation.lookups, entries.begin(), [&](const Lookup& lookup) {
        const int32_t id = lookup.ids.data<int32_t>()[row];
        return id < 0 ? nullptr : Matrix<float>(lookup.table)[id];
      });
      for_lanes(output.columns, [&](Lanes at) HWY_ATTR {
        Vector sum = hn::Zero(kFloats);
        for (const float* entry : entries) {
          if (entry) sum += at.load(entry);
        }
        at.store(sum, output[row]);
      });
    }
  });
}

// A task owns the ids whose rows begin in its part of `order`, and adds those rows in that order.
template <class Element>
void embedding_backward(Backend& backend, const EmbeddingBackward& operation) {
  const Matrix<Element> gradients(operation.output_gradient);
  const Matrix<float> table(operation.table_gradient);
  const int32_t* const ids = operation.ids.data<int32_t>();
  const int32_t* const order = operation.order.data<int32_t>();
  const auto next_start = [&](int64_t place) {
    while (place > 0 && place < gradients.rows && ids[order[place]] == ids[order[place - 1]]) ++place;
    return place;
  };
  backend.for_rows(gradients.rows, gradients.columns, [&](int64_t first, int64_t last) HWY_ATTR {
    const int64_t end = next_start(last);
    for (int64_t place = next_start(first); place < end; ++place) {
      const int32_t row = order[place];
      if (ids[row] >= 0) add_row(gradients[row], table[ids[row]], table.columns);
    }
  });
}

}  // namespace
}  // namespace kronika::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kronika::kernels::cpu {
KRONIKA_CPU_LAUNCH_TYPED(Embedding, embedding, output)
KRONIKA_CPU_LAUNCH_TYPED(EmbeddingBackward, embedding_backward, output_gradient)
}  // namespace kronika::kernels::cpu
#endif
