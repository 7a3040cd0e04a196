#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/product.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kronika::kernels::cpu::HWY_NAMESPACE {
namespace {

int64_t steps_of(int64_t depth, Format format) { return format == Format::fp32 ? depth : ceil_div(depth, 2); }

/// The words of step `step` where the inner dimension runs down the rows.
template <class Element>
HWY_INLINE Vector load_step(Matrix<Element> matrix, Format format, int64_t step, Lanes at) {
  if (format == Format::fp32) return at.load(matrix[step]);
  const auto rounded_bits = [&](int64_t row) HWY_ATTR {
    if (row == matrix.rows) return hn::Zero(kWords);
    return hn::BitCast(kWords, hn::PromoteTo(kFloats, hn::DemoteTo(kHalves, at.load(matrix[row]))));
  };
  return hn::BitCast(kFloats, hn::Or(hn::ShiftRight<16>(rounded_bits(2 * step)), rounded_bits(2 * step + 1)));
}

/// The words of a matrix whose inner dimension runs along the rows.
template <class Element>
Matrix<float> words_of(Matrix<Element> matrix, Format format, Scratch& scratch) {
  if constexpr (std::is_same_v<Element, float>) {
    if (format == Format::fp32) return matrix;
  }
  const Matrix<float> words = scratch.take_matrix(matrix.rows, steps_of(matrix.columns, format));
  if (format == Format::fp32) {
    copy_matrix(matrix, words);
  } else {
    const Matrix<BFloat16> halves(reinterpret_cast<BFloat16*>(words.data), matrix.rows, 2 * words.columns,
                                  2 * words.stride);
    copy_matrix(matrix, halves);
    zero_matrix(halves.slice_columns(matrix.columns, matrix.columns % 2));
  }
  return words;
}

/// Writes up to four rows, and zeros for the missing ones, into four columns of a panel.
void transpose_four_rows(Matrix<float> rows, float* panel) {
  constexpr hn::FixedTag<float, 4> kFour;
  int64_t step = 0;
  for (; rows.rows == 4 && step + 4 <= rows.columns; step += 4) {
    const auto load = [&](int row) HWY_ATTR { return hn::LoadU(kFour, rows[row] + step); };
    const auto even_low = hn::InterleaveLower(kFour, load(0), load(2));
    const auto even_high = hn::InterleaveUpper(kFour, load(0), load(2));
    const auto odd_low = hn::InterleaveLower(kFour, load(1), load(3));
    const auto odd_high = hn::InterleaveUpper(kFour, load(1), load(3));
    float* const target = panel + step * kTileColumns;
    hn::Store(hn::InterleaveLower(kFour, even_low, odd_low), kFour, target);
    hn::Store(hn::InterleaveUpper(kFour, even_low, odd_low), kFour, target + kTileColumns);
    hn::Store(hn::InterleaveLower(kFour, even_high, odd_high), kFour, target + 2 * kTileColumns);
    hn::Store(hn::InterleaveUpper(kFour, even_high, odd_high), kFour, target + 3 * kTileColumns);
  }
  for (; step < rows.columns; ++step) {
    for (int row = 0; row < 4; ++row) {
      const float zero = 0;
      hwy::CopyBytes<sizeof(float)>(row < rows.rows ? rows[row] + step : &zero, panel + step * kTileColumns + row);
    }
  }
}

template <Format kFormat>
HWY_INLINE Vector add_product(Vector left, Vector right, Vector sum) {
  if constexpr (kFormat == Format::fp32) {
    return hn::MulAdd(left, right, sum);
  } else {
    // One instruction where the processor has it, which then leaves `rest` alone.
    constexpr hn::ScalableTag<hwy::bfloat16_t> kPairs;
    Vector rest = hn::Zero(kFloats);
    sum = hn::ReorderWidenMulAccumulate(kFloats, hn::BitCast(kPairs, left), hn::BitCast(kPairs, right), sum, rest);
    return hn::RearrangeToOddPlusEven(sum, rest);
  }
}

/// Tiles of kRows x kVectors across `result`. It may have one row fewer, and the last vector may be partial.
template <Format kFormat, int kRows, int kVectors>
HWY_NOINLINE void multiply_tiles(const Left& left, const Right& right, Matrix<float> result, Addend addend) {
  const float* rows[kRows];
  for (int row = 0; row < kRows; ++row)
    rows[row] = left.words + std::min<int64_t>(row, result.rows - 1) * left.row_stride;
  const int64_t step_stride = left.step_stride;
  const int64_t panel_words = right.steps * kTileColumns;
  const float* panel = right.words;

  for (int64_t column = 0; column < result.columns; column += kTileColumns) {
    Vector sums[kRows][kVectors];
    HWY_UNROLL(6)
    for (int row = 0; row < kRows; ++row) {
      HWY_UNROLL(4)
      for (int vector = 0; vector < kVectors; ++vector) {
        sums[row][vector] = hn::Zero(kFloats);
        if (vector * kLanes % 16 == 0) __builtin_prefetch(result[row] + column + vector * kLanes, 1);
      }
    }

    const float* const end = panel + panel_words;
    HWY_UNROLL(4)
    for (int64_t offset = 0; panel != end; panel += kTileColumns, offset += step_stride) {
      HWY_UNROLL(6)
      for (int row = 0; row < kRows; ++row) {
        const Vector word = splat(rows[row][offset]);
        HWY_UNROLL(4)
        for (int vector = 0; vector < kVectors; ++vector) {
          sums[row][vector] = add_product<kFormat>(word, hn::Load(kFloats, panel + vector * kLanes), sums[row][vector]);
        }
      }
    }

    const int64_t last_count = std::min(kLanes, result.columns - column - (kVectors - 1) * kLanes);
    HWY_UNROLL(6)
    for (int row = 0; row < kRows; ++row) {
      if (row == kRows - 1 && row == result.rows) break;
      HWY_UNROLL(4)
      for (int vector = 0; vector < kVectors; ++vector) {
        const Lanes at{column + vector * kLanes, vector == kVectors - 1 ? last_count : kLanes};
        const Vector sum = sums[row][vector];
        at.store(addend.data ? sum + at.load(addend.data + row * addend.stride) : sum, result[row]);
      }
    }
  }
}

/// Chooses the smallest tile that covers the rows of `result` and `vectors` vectors.
template <Format kFormat, int kRows = kTileRows, int kVectors = kTileVectors>
void multiply_panel(const Left& left, const Right& right, Matrix<float> result, Addend addend, int64_t vectors) {
  if constexpr (kRows > 2) {
    if (result.rows <= kRows - 2)
      return multiply_panel<kFormat, kRows - 2, kVectors>(left, right, result, addend, vectors);
  }
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) return multiply_panel<kFormat, kRows, kVectors - 1>(left, right, result, addend, vectors);
  }
  multiply_tiles<kFormat, kRows, kVectors>(left, right, result, addend);
}

}  // namespace

template <class Element>
Left Operands<Element>::left(Matrix<Element> matrix, Format format, Scratch& scratch) {
  const Matrix<float> words = words_of(matrix, format, scratch);
  return {words.data, kTileRows * words.stride, words.stride, 1};
}

template <class Element>
Left Operands<Element>::left_transposed(Matrix<Element> matrix, Format format, Scratch& scratch) {
  // Panels of [steps, kTileRows] words. A whole vector is stored at each step and the next step overwrites its excess.
  const int64_t steps = steps_of(matrix.rows, format);
  const int64_t panel_stride = steps * kTileRows + kLanes;
  float* const words = scratch.take(ceil_div(matrix.columns, kTileRows) * panel_stride);
  for (int64_t step = 0; step < steps; ++step) {
    float* target = words + step * kTileRows;
    for (int64_t first = 0; first < matrix.columns; first += kTileRows, target += panel_stride) {
      for (int64_t lane = 0; lane < kTileRows; lane += kLanes) {
        const Lanes at{first + lane, std::clamp<int64_t>(matrix.columns - first - lane, 0, kLanes)};
        hn::StoreU(load_step(matrix, format, step, at), kFloats, target + lane);
      }
    }
  }
  return {words, panel_stride, 1, kTileRows};
}

template <class Element>
Right Operands<Element>::right(Matrix<Element> matrix, Format format, Scratch& scratch) {
  const int64_t steps = steps_of(matrix.rows, format);
  float* const words = scratch.take(steps * round_up(matrix.columns, kTileColumns));
  for (int64_t step = 0; step < steps; ++step) {
    for_lanes(matrix.columns, [&](Lanes at) HWY_ATTR {
      const int64_t within = at.first & (kTileColumns - 1);
      hn::Store(load_step(matrix, format, step, at), kFloats,
                words + (at.first - within) * steps + step * kTileColumns + within);
    });
  }
  return {words, steps, format};
}

template <class Element>
Right Operands<Element>::right_transposed(Matrix<Element> matrix, Format format, Scratch& scratch) {
  const int64_t steps = steps_of(matrix.columns, format);
  float* const words = scratch.take(steps * round_up(matrix.rows, kTileColumns));
  for (int64_t first = 0; first < round_up(matrix.rows, kLanes); first += 4) {
    Scratch nested = scratch;
    const Matrix<Element> rows = matrix.slice_rows(first, std::clamp<int64_t>(matrix.rows - first, 0, 4));
    const int64_t within = first % kTileColumns;
    transpose_four_rows(words_of(rows, format, nested), words + (first - within) * steps + within);
  }
  return {words, steps, format};
}

template struct Operands<float>;
template struct Operands<BFloat16>;

// A panel of the left operand stays in the first-level cache while the right operand streams from the second.
void multiply(const Left& left, const Right& right, Matrix<float> result, Addend addend) {
  const auto panel_product =
      right.format == Format::fp32 ? multiply_panel<Format::fp32> : multiply_panel<Format::bf16_pairs>;
  const int64_t whole = result.columns / kTileColumns * kTileColumns;
  const int64_t rest = result.columns - whole;
  const Right right_rest{right.words + whole * right.steps, right.steps, right.format};
  Left panel = left;
  for (int64_t row = 0; row < result.rows; row += kTileRows, panel.words += left.panel_stride) {
    const Matrix<float> rows = result.slice_rows(row, std::min(kTileRows, result.rows - row));
    const auto addend_at = [&](int64_t column) {
      return addend.data ? Addend{addend.data + row * addend.stride + column, addend.stride} : addend;
    };
    if (whole > 0) panel_product(panel, right, rows.slice_columns(0, whole), addend_at(0), kTileVectors);
    if (rest > 0)
      panel_product(panel, right_rest, rows.slice_columns(whole, rest), addend_at(whole), ceil_div(rest, kLanes));
  }
}

}  // namespace kronika::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
