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
constexpr hn::ScalableTag<int16_t> kShorts;
using Integers = hn::Vec<hn::ScalableTag<int32_t>>;
using Shorts = hn::Vec<hn::ScalableTag<int16_t>>;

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

template <Format kFormat>
HWY_INLINE void add_product(Vector left, Vector right, Integers& sum) {
  if constexpr (kFormat == Format::int16_pairs) {
    sum += hn::WidenMulPairwiseAdd(kIntegers, hn::BitCast(kShorts, left), hn::BitCast(kShorts, right));
  } else {
#if HWY_ARCH_X86 && HWY_TARGET == HWY_AVX3
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(left.raw), "v"(right.raw));  // not in this set, but see Format
#else
    sum = hn::SumOfMulQuadAccumulate(kIntegers, hn::BitCast(hn::ScalableTag<uint8_t>(), left),
                                     hn::BitCast(hn::ScalableTag<int8_t>(), right), sum);
#endif
  }
}

template <Format>
HWY_INLINE void add_product(Vector left, Vector right, Shorts& sum) {
  sum += hn::SatWidenMulPairwiseAdd(kShorts, hn::BitCast(hn::ScalableTag<uint8_t>(), left),
                                    hn::BitCast(hn::ScalableTag<int8_t>(), right));
}

/// One word of the left operand times a step of the right one.
template <Format kFormat, int kVectors, class Sum>
HWY_INLINE void add_products(Vector left, const Vector (&right)[kVectors], Sum (&sums)[kVectors]) {
#if HWY_TARGET == HWY_AVX2
  // Left to itself, GCC regroups these additions and runs out of registers. This order is the fastest on Zen 3.
#define KRONIKA_TWO_PRODUCTS(multiply, add)                                                                  \
  asm volatile(multiply " %4, %3, %2\n\t" multiply " %5, %3, %3\n\t" add " %2, %0, %0\n\t" add " %3, %1, %1" \
               : "+x"(sums[0].raw), "+x"(sums[1].raw), "=&x"(product), "+&x"(left.raw)                       \
               : "x"(right[0].raw), "x"(right[1].raw))
  [[maybe_unused]] __m256i product;
  if constexpr (kVectors == 2 && kFormat == Format::int16_pairs) {
    KRONIKA_TWO_PRODUCTS("vpmaddwd", "vpaddd");
    return;
  } else if constexpr (kVectors == 2 && kFormat == Format::int8_runs) {
    KRONIKA_TWO_PRODUCTS("vpmaddubsw", "vpaddw");
    return;
  }
#undef KRONIKA_TWO_PRODUCTS
#endif
  HWY_UNROLL(4)
  for (int vector = 0; vector < kVectors; ++vector) add_product<kFormat>(left, right[vector], sums[vector]);
}

/// Sums of kRows x kVectors vectors. Its loops are unrolled, so that it can be an array and yet stay in registers.
template <class Sum, int kRows, int kVectors>
struct Tile {
  template <class Body>
  static HWY_INLINE HWY_FLATTEN void for_each(const Body& body) {
    HWY_UNROLL(6)
    for (int row = 0; row < kRows; ++row) {
      HWY_UNROLL(4)
      for (int vector = 0; vector < kVectors; ++vector) body(row, vector);
    }
  }

  /// Each row starts as `start(vector)`.
  template <class Start>
  HWY_INLINE void fill(const Start& start) {
    for_each([&](int row, int vector) HWY_ATTR { sums[row][vector] = start(vector); });
  }

  template <Format kFormat>
  HWY_INLINE void add_step(const float* const (&rows)[kRows], int64_t offset, const float* panel) {
    Vector words[kVectors];
    HWY_UNROLL(4)
    for (int vector = 0; vector < kVectors; ++vector) words[vector] = hn::Load(kFloats, panel + vector * kLanes);
    HWY_UNROLL(6)
    for (int row = 0; row < kRows; ++row) add_products<kFormat>(splat(rows[row][offset]), words, sums[row]);
  }

  Sum sums[kRows][kVectors];
};

/// The sums of one panel of bytes. In 16 bits, those of a run wrap around on the way, and end within range.
template <Format kFormat, int kRows, int kVectors>
HWY_INLINE void multiply_bytes(const float* const (&rows)[kRows], const float* panel, int64_t steps,
                               Tile<Integers, kRows, kVectors>& tile) {
  constexpr bool kQuads = kFormat == Format::int8_quads;
  tile.fill([](int) HWY_ATTR { return hn::Zero(kIntegers); });
  for (int64_t first = 0; first < steps; first += kRunWords, panel += kRunWords * kTileColumns) {
    const auto pairs = [panel](int64_t word, int vector) HWY_ATTR {
      return hn::BitCast(kShorts, hn::Load(kFloats, panel + word * kTileColumns + vector * kLanes));
    };
    Tile<std::conditional_t<kQuads, Integers, Shorts>, kRows, kVectors> run;
    run.fill([&](int vector) HWY_ATTR {
      if constexpr (kQuads) {
        return hn::WidenMulPairwiseAdd(kIntegers, pairs(kRunSums, vector), hn::Set(kShorts, kByteOffset));
      } else {
        return pairs(kRunSums, vector) * hn::Set(kShorts, kByteOffset);
      }
    });
    HWY_UNROLL(4)
    for (int64_t word = kRunBytes; word < kRunWords; ++word) {
      run.template add_step<kFormat>(rows, first + word, panel + word * kTileColumns);
    }
    asm("" : "+m"(tile.sums));  // the registers are the run's
    tile.for_each([&](int row, int vector) HWY_ATTR {
      const Shorts left_factor = hn::BitCast(kShorts, splat(rows[row][first + kRunFactor]));
      if constexpr (kQuads) {
        const Shorts right_factor = hn::OddEven(hn::Zero(kShorts), pairs(kRunFactor, vector));
        tile.sums[row][vector] += run.sums[row][vector] * hn::BitCast(kIntegers, left_factor * right_factor);
      } else {
        tile.sums[row][vector] +=
            hn::WidenMulPairwiseAdd(kIntegers, run.sums[row][vector], left_factor * pairs(kRunFactor, vector));
      }
    });
  }
}

/// Tiles of kRows x kVectors across `result`, which may have one row fewer.
template <Format kFormat, int kRows, int kVectors>
HWY_NOINLINE HWY_FLATTEN void multiply_tiles(const Left& left, const Right& right, const AnyMatrix& result,
                                             const AnyMatrix& addend) {
  constexpr bool kIntegral = kFormat != Format::fp32 && kFormat != Format::bf16_pairs;
  using Sum = std::conditional_t<kIntegral, Integers, Vector>;
  // A missing last row repeats the one before it.
  const int64_t last_row = result.rows - 1;
  const auto clamp = [last_row](int row) { return row == kRows - 1 ? last_row : row; };
  const float* rows[kRows];
  for (int row = 0; row < kRows; ++row) rows[row] = left.words + clamp(row) * left.row_stride;
  const int64_t step_stride = left.step_stride;

  for (int64_t column = 0; column < result.columns; column += kTileColumns) {
    // Each tile fetches its own place in the result, and a part of the left operand's next panel.
    constexpr int64_t kAhead = 12;
    result.visit([&](auto matrix) HWY_ATTR {
      constexpr int64_t kLine = kLineWords * sizeof(float) / sizeof *matrix.data;
      Tile<Sum, kRows, kVectors>::for_each([&](int row, int vector) {
        if (vector * kLanes % kLine == 0) __builtin_prefetch(matrix[row] + column + vector * kLanes, 1);
      });
    });
    for (int64_t word = kAhead * column; word < std::min(left.panel_stride, kAhead * (column + kTileColumns));
         word += kLineWords) {
      __builtin_prefetch(left.words + left.panel_stride + word, 0, 2);
    }

    Tile<Sum, kRows, kVectors> tile;
    const float* panel = right.words + column / kTileColumns * right.panel_stride;
    if constexpr (is_int8(kFormat)) {
      multiply_bytes<kFormat>(rows, panel, right.steps, tile);
    } else {
      tile.fill([](int) HWY_ATTR { return hn::Zero(hn::DFromV<Sum>()); });
      const float* const end = panel + right.steps * kTileColumns;
      HWY_UNROLL(4)
      for (int64_t offset = 0; panel != end; panel += kTileColumns, offset += step_stride) {
        tile.template add_step<kFormat>(rows, offset, panel);
      }
    }

    Vector values[kRows][kVectors];
    tile.for_each([&](int row, int vector) HWY_ATTR {
      if constexpr (kIntegral) {
        const Vector column_units = Lanes{column + vector * kLanes}.load(right.units);
        values[row][vector] =
            hn::ConvertTo(kFloats, tile.sums[row][vector]) * column_units * splat(left.units[clamp(row)]);
      } else {
        values[row][vector] = tile.sums[row][vector];
      }
    });
    if (addend.data) {
      addend.visit([&](auto matrix) HWY_ATTR {
        tile.for_each([&](int row, int vector) HWY_ATTR {
          values[row][vector] += Lanes{column + vector * kLanes}.load(matrix[clamp(row)]);
        });
      });
    }
    result.visit([&](auto matrix) HWY_ATTR {
      tile.for_each([&](int row, int vector)
                        HWY_ATTR { Lanes{column + vector * kLanes}.store(values[row][vector], matrix[clamp(row)]); });
    });
  }
}

/// Chooses the smallest tile that covers the rows of `result`. It is one vector wide if `narrow`.
template <Format kFormat, int kRows = kTileRows>
void multiply_panel(const Left& left, const Right& right, const AnyMatrix& result, const AnyMatrix& addend,
                    bool narrow) {
  if constexpr (kRows > 2) {
    if (result.rows <= kRows - 2) return multiply_panel<kFormat, kRows - 2>(left, right, result, addend, narrow);
  }
  (narrow ? multiply_tiles<kFormat, kRows, 1> : multiply_tiles<kFormat, kRows, kTileVectors>)(left, right, result,
                                                                                              addend);
}

/// The last columns need not fill their vectors, so they take a detour.
void finish_edge(Matrix<float> edge, const AnyMatrix& result, const AnyMatrix& addend) {
  if (addend.data) {
    addend.visit([&](auto matrix) HWY_ATTR {
      for (int64_t row = 0; row < edge.rows; ++row) add_row(matrix[row], edge[row], edge.columns);
    });
  }
  result.visit([&](auto matrix) HWY_ATTR { copy_matrix(edge, matrix); });
}

}  // namespace

// A panel of the left operand stays in the first-level cache while the right operand streams from the second.
void multiply(const Left& left, const Right& right, const AnyMatrix& result, const AnyMatrix& addend) {
  constexpr std::array kByFormat{multiply_panel<Format::fp32>, multiply_panel<Format::bf16_pairs>,
                                 multiply_panel<Format::int16_pairs>, multiply_panel<Format::int8_runs>,
                                 multiply_panel<Format::int8_quads>};
  const auto panel_product = kByFormat[static_cast<size_t>(right.format)];
  const Range whole{0, result.columns / kTileColumns * kTileColumns};
  const Range rest{whole.count, result.columns - whole.count};
  for (int64_t row = 0; row < result.rows; row += kTileRows) {
    const Range rows{row, std::min(kTileRows, result.rows - row)};
    const Left panel = left.from(row);
    if (whole.count > 0) panel_product(panel, right, result.slice(rows, whole), addend.slice(rows, whole), false);
    if (rest.count == 0) continue;
    HWY_ALIGN float buffer[kTileRows * kTileColumns];
    const Matrix<float> edge(buffer, rows.count, rest.count, kTileColumns);
    Right last = right.from(rest.first);
    const bool narrow = rest.count <= kTileColumns - kLanes;
    for (int64_t first = 0; first < (narrow ? rest.count : 1); first += kLanes) {
      panel_product(panel, last, edge.slice_columns(first, rest.count - first), {}, narrow);
      last.words += kLanes;
      last.units += kLanes;
    }
    finish_edge(edge, result.slice(rows, rest), addend.slice(rows, rest));
  }
}

}  // namespace kronika::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
