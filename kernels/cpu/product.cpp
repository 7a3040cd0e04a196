// The first of these passes makes GCC spill a tile's sums; the second only doubles the code.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("no-tree-pre", "no-version-loops-for-strides")
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/product.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kronika::kernels::cpu::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<int32_t> kIntegers;
using Integers = hn::Vec<hn::ScalableTag<int32_t>>;

template <Format kFormat>
HWY_INLINE void add_product(Vector left, Vector right, Vector& sum) {
  if constexpr (kFormat == Format::fp32) {
    sum = hn::MulAdd(left, right, sum);
  } else {
    // One instruction where the processor has it, which then leaves `rest` alone.
    constexpr hn::ScalableTag<hwy::bfloat16_t> kPairs;
    Vector rest = hn::Zero(kFloats);
    sum = hn::ReorderWidenMulAccumulate(kFloats, hn::BitCast(kPairs, left), hn::BitCast(kPairs, right), sum, rest);
    sum = hn::RearrangeToOddPlusEven(sum, rest);
  }
}

template <Format>
HWY_INLINE void add_product(Vector left, Vector right, Integers& sum) {
#if HWY_TARGET == HWY_AVX2
  // Left to itself, GCC regroups these additions and runs out of registers, which halves the speed.
  __m256i product;
  asm volatile("vpmaddwd %2, %3, %1\n\tvpaddd %1, %0, %0"
               : "+x"(sum.raw), "=&x"(product)
               : "x"(left.raw), "x"(right.raw));
#else
  constexpr hn::ScalableTag<int16_t> kPairs;
  sum += hn::WidenMulPairwiseAdd(kIntegers, hn::BitCast(kPairs, left), hn::BitCast(kPairs, right));
#endif
}

/// Calls `body(row, vector)` in unrolled loops, so that a tile can be an array and yet stay in registers.
template <int kRows, int kVectors, class Body>
HWY_INLINE HWY_FLATTEN void for_tile(const Body& body) {
  HWY_UNROLL(6)
  for (int row = 0; row < kRows; ++row) {
    HWY_UNROLL(4)
    for (int vector = 0; vector < kVectors; ++vector) body(row, vector);
  }
}

/// Tiles of kRows x kVectors across `result`, which may have one row fewer.
template <Format kFormat, int kRows, int kVectors>
HWY_NOINLINE void multiply_tiles(const Left& left, const Right& right, const Matrix<float>& result, Addend addend) {
  constexpr bool kIntegral = kFormat == Format::int16_pairs;
  using Sum = std::conditional_t<kIntegral, Integers, Vector>;
  // A missing last row repeats the one before it.
  const int64_t last_row = result.rows - 1;
  const auto clamp = [last_row](int row) { return row == kRows - 1 ? last_row : row; };
  const float* rows[kRows];
  for (int row = 0; row < kRows; ++row) rows[row] = left.words + clamp(row) * left.row_stride;
  const int64_t step_stride = left.step_stride;

  for (int64_t column = 0; column < result.columns; column += kTileColumns) {
    const Matrix<float> tile = result.slice_columns(column, kVectors * kLanes);
    Sum sums[kRows][kVectors];
    for_tile<kRows, kVectors>([&](int row, int vector) HWY_ATTR {
      sums[row][vector] = hn::Zero(hn::DFromV<Sum>());
      if (vector * kLanes % 16 == 0) __builtin_prefetch(tile[row] + vector * kLanes, 1);
    });

    const float* panel = right.words + column / kTileColumns * right.panel_stride;
    const float* const end = panel + right.steps * kTileColumns;
    HWY_UNROLL(2)
    for (int64_t offset = 0; panel != end; panel += kTileColumns, offset += step_stride) {
      Vector words[kVectors];
      Vector word;
      for_tile<kRows, kVectors>([&](int row, int vector) HWY_ATTR {
        if (row == 0) words[vector] = hn::Load(kFloats, panel + vector * kLanes);
        if (vector == 0) word = splat(rows[row][offset]);
        add_product<kFormat>(word, words[vector], sums[row][vector]);
      });
    }

    Vector values[kRows][kVectors];
    for_tile<kRows, kVectors>([&](int row, int vector) HWY_ATTR {
      if constexpr (kIntegral) {
        const Vector column_units = Lanes{column + vector * kLanes}.load(right.units);
        values[row][vector] = hn::ConvertTo(kFloats, sums[row][vector]) * column_units * splat(left.units[clamp(row)]);
      } else {
        values[row][vector] = sums[row][vector];
      }
    });
    if (addend.data) {
      for_tile<kRows, kVectors>([&](int row, int vector) HWY_ATTR {
        values[row][vector] += Lanes{column + vector * kLanes}.load(addend.data + clamp(row) * addend.stride);
      });
    }
    for_tile<kRows, kVectors>([&](int row, int vector)
                                  HWY_ATTR { Lanes{vector * kLanes}.store(values[row][vector], tile[clamp(row)]); });
  }
}

/// Chooses the smallest tile that covers the rows of `result` and `vectors` vectors.
template <Format kFormat, int kRows = kTileRows, int kVectors = kTileVectors>
void multiply_panel(const Left& left, const Right& right, const Matrix<float>& result, Addend addend, int64_t vectors) {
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

// A panel of the left operand stays in the first-level cache while the right operand streams from the second.
void multiply(const Left& left, const Right& right, Matrix<float> result, Addend addend) {
  constexpr std::array kByFormat{multiply_panel<Format::fp32>, multiply_panel<Format::bf16_pairs>,
                                 multiply_panel<Format::int16_pairs>};
  const auto panel_product = kByFormat[static_cast<size_t>(right.format)];
  const int64_t whole = result.columns / kTileColumns * kTileColumns;
  const int64_t rest = result.columns - whole;
  Right right_rest = right;
  right_rest.words += whole / kTileColumns * right.panel_stride;
  if (right.units) right_rest.units += whole;
  Left panel = left;
  for (int64_t row = 0; row < result.rows; row += kTileRows, panel.words += left.panel_stride) {
    if (left.units) panel.units = left.units + row;
    const Matrix<float> rows = result.slice_rows(row, std::min(kTileRows, result.rows - row));
    const Addend start{addend.data ? addend.data + row * addend.stride : nullptr, addend.stride};
    if (whole > 0) panel_product(panel, right, rows.slice_columns(0, whole), start, kTileVectors);
    if (rest == 0) continue;
    // The last columns need not fill their vectors, so they take a detour.
    HWY_ALIGN float buffer[kTileRows * kTileColumns];
    const Matrix<float> edge(buffer, rows.rows, rest, kTileColumns);
    panel_product(panel, right_rest, edge, {}, ceil_div(rest, kLanes));
    for (int64_t index = 0; index < rows.rows; ++index) {
      if (start.data) add_row(start.data + index * start.stride + whole, edge[index], rest);
      copy_row(edge[index], rows[index] + whole, rest);
    }
  }
}

}  // namespace kronika::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
