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

/// Bytes come in runs of kRunDepth, which take kRunWords words:
///
/// - twice, as a 16-bit pair, the run's factor: how many of its row's units a byte counts;
/// - in the right operand, a pair that takes the left bytes' offset out: minus the sums of the run's two groups;
/// - the steps. The first two bytes of each belong to one group, and the last two to the other.
constexpr int64_t kRunSteps = 8;
constexpr int64_t kRunDepth = 4 * kRunSteps;
constexpr int64_t kRunFactor = 0;
constexpr int64_t kRunSums = 1;
constexpr int64_t kRunBytes = 2;
constexpr int64_t kRunWords = kRunBytes + kRunSteps;
constexpr int kByteOffset = 128;
/// The sums of a longer product could overflow.
constexpr int64_t kMaxByteDepth = 32 * kRunDepth;

constexpr int64_t steps_of(int64_t depth, Format format) {
  if (is_int8(format)) return ceil_div(depth, kRunDepth) * kRunWords;
  return format == Format::fp32 ? depth : ceil_div(depth, 2);
}

/// Word `step` of row `row` is at `row / kTileRows * panel_stride + row % kTileRows * row_stride + step * step_stride`.
struct Left {
  /// The words of memory that `in` needs.
  static int64_t size(int64_t rows, int64_t depth, Format format) {
    return round_up(rows, kTileRows) * stride(depth, format) + round_up(rows, kLineWords);
  }
  /// The layout for a matrix [rows, depth], or [depth, rows] if it is transposed.
  static Left in(float* memory, int64_t rows, int64_t depth, Format format, bool transposed) {
    const int64_t row = stride(depth, format);
    return {memory + round_up(rows, kLineWords), kTileRows * row, transposed ? 1 : row,
            transposed ? kTileRows : 1,          format,          memory};
  }
  /// A matrix of fp32 where it lies. It must be in the cache, and its rows must not collide there.
  static Left over(Matrix<float> matrix, bool transposed) {
    if (transposed) return {matrix.data, kTileRows, 1, matrix.stride};
    return {matrix.data, kTileRows * matrix.stride, matrix.stride, 1};
  }
  /// From a multiple of kTileRows on.
  Left from(int64_t row) const {
    return {words + row / kTileRows * panel_stride, panel_stride, row_stride, step_stride, format,
            units ? units + row : nullptr};
  }

  float* words;
  int64_t panel_stride;
  int64_t row_stride;
  int64_t step_stride;
  Format format = Format::fp32;
  float* units = nullptr;  // of each row, for integers

 private:
  /// Packing stores whole vectors, so a panel has room for one past its end.
  static int64_t stride(int64_t depth, Format format) {
    return spread_stride(steps_of(depth, format) + ceil_div(kLanes, kTileRows));
  }
};

/// Panels of [steps, kTileColumns] words. The last one is padded with zeros to whole vectors.
struct Right {
  static int64_t size(int64_t columns, int64_t depth, Format format) {
    return round_up(ceil_div(columns, kTileColumns) * stride(depth, format), kLineWords) +
           round_up(columns, kLineWords);
  }
  static Right in(float* memory, int64_t columns, int64_t depth, Format format) {
    return {memory + round_up(columns, kLineWords), stride(depth, format), steps_of(depth, format), format, memory};
  }
  /// From a multiple of kTileColumns on.
  Right from(int64_t column) const {
    return {words + column / kTileColumns * panel_stride, panel_stride, steps, format, units + column};
  }

  float* words;
  int64_t panel_stride;
  int64_t steps;
  Format format;
  float* units;  // of each column, for integers

 private:
  /// An even number of steps would map a row of all panels to few sets of the cache.
  static int64_t stride(int64_t depth, Format format) { return (steps_of(depth, format) | 1) * kTileColumns; }
};

/// Fills the start of an operand from a matrix, or from its transpose. For bytes, the inner dimension must run along
/// the matrix's rows.
template <class Element>
void pack(Matrix<Element> matrix, bool transposed, const Left& left, Scratch scratch);
template <class Element>
void pack(Matrix<Element> matrix, bool transposed, const Right& right, Scratch scratch);

/// Writes the runs of a row of up to kMaxByteDepth elements, and returns its unit. A right operand's bytes are signed.
template <class Element>
float round_to_bytes(const Element* row, int64_t count, bool for_right, float* words);

template <class Element>
Left packed_left(Matrix<Element> matrix, bool transposed, Format format, Scratch& scratch) {
  const auto [rows, depth] =
      transposed ? std::pair(matrix.columns, matrix.rows) : std::pair(matrix.rows, matrix.columns);
  const Left left = Left::in(scratch.take(Left::size(rows, depth, format)), rows, depth, format, transposed);
  pack(matrix, transposed, left, scratch);
  return left;
}

template <class Element>
Right packed_right(Matrix<Element> matrix, bool transposed, Format format, Scratch& scratch) {
  const auto [depth, columns] =
      transposed ? std::pair(matrix.columns, matrix.rows) : std::pair(matrix.rows, matrix.columns);
  const Right right = Right::in(scratch.take(Right::size(columns, depth, format)), columns, depth, format);
  pack(matrix, transposed, right, scratch);
  return right;
}

/// result = left right + addend, in the format of `right`. The addend is nothing, one row for all (stride 0) or a
/// matrix, which may be the result itself. Each element is summed in the same order, wherever it lies in the result.
void multiply(const Left& left, const Right& right, const AnyMatrix& result, const AnyMatrix& addend = {});

inline void multiply_add(const Left& left, const Right& right, Matrix<float> result) {
  multiply(left, right, result, result);
}

}  // namespace kronika::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
