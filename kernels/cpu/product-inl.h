// The matrix product of one thread, on operands that are in its cache. Attention and Matmul are built on it.
#if defined(KRONIKA_CPU_PRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KRONIKA_CPU_PRODUCT_INL_H
#undef KRONIKA_CPU_PRODUCT_INL_H
#else
#define KRONIKA_CPU_PRODUCT_INL_H
#endif

#include "kernels/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kronika::kernels::cpu::HWY_NAMESPACE {

/// A tile of the result stays in registers: 12 of 16, or 24 of 32.
constexpr int64_t kTileRows = 6;
constexpr int64_t kTileVectors = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 2 : 4;
constexpr int64_t kTileColumns = kTileVectors * kLanes;

/// Word `step` of row `row` is at `row / kTileRows * panel_stride + row % kTileRows * row_stride + step * step_stride`.
struct Left {
  const float* words;
  int64_t panel_stride;
  int64_t row_stride;
  int64_t step_stride;
  const float* units = nullptr;  // of each row, for integers
};

/// Panels of [steps, kTileColumns] words. The last one is padded with zeros to whole vectors.
struct Right {
  const float* words;
  int64_t panel_stride;
  int64_t steps;
  Format format;
  const float* units = nullptr;  // of each column, for integers
};

/// Makes operands of `Element` matrices, or of their transposes. An operand may refer to the matrix or to `scratch`.
template <class Element>
struct Operands {
  static Left left(Matrix<Element> matrix, Format format, Scratch& scratch);
  static Left left_transposed(Matrix<Element> matrix, Format format, Scratch& scratch);
  static Right right(Matrix<Element> matrix, Format format, Scratch& scratch);
  static Right right_transposed(Matrix<Element> matrix, Format format, Scratch& scratch);
};

/// What a product is added to: nothing, one row for all (stride 0), or a matrix, which may be the result itself.
struct Addend {
  const float* data = nullptr;
  int64_t stride = 0;
};

/// result = left right + addend. Each element is summed in the same order, wherever it lies in the result.
void multiply(const Left& left, const Right& right, Matrix<float> result, Addend addend = {});

inline void multiply_add(const Left& left, const Right& right, Matrix<float> result) {
  multiply(left, right, result, {result.data, result.stride});
}

}  // namespace kronika::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
