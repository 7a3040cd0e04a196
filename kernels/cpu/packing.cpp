#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/packing.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kronika::kernels::cpu::HWY_NAMESPACE {
namespace {

/// Calls `body` with the format as a constant. It is not one of bytes.
template <class Body>
HWY_INLINE void with_format(Format format, const Body& body) {
  if (format == Format::fp32) return body(std::integral_constant<Format, Format::fp32>());
  if (format == Format::bf16_pairs) return body(std::integral_constant<Format, Format::bf16_pairs>());
  body(std::integral_constant<Format, Format::int16_pairs>());
}

/// Rows of a block are short and far apart, so the processor does not foresee them. A row past the end does no harm.
template <class Element>
HWY_INLINE void prefetch_row(Matrix<Element> matrix, int64_t row) {
  if constexpr (std::is_same_v<Element, float>) return;  // only tiles of attention, which are in the cache
  constexpr int64_t kLine = 64 / sizeof(Element);
  for (int64_t column = 0; column < matrix.columns; column += kLine) __builtin_prefetch(matrix[row] + column, 0, 2);
}

constexpr int64_t kRowsAhead = 8;

/// From rows 2 step and 2 step + 1.
template <class Element>
HWY_INLINE Pair load_pair(Matrix<Element> matrix, int64_t step, Lanes at) {
  return {at.load(matrix[2 * step]), 2 * step + 1 < matrix.rows ? at.load(matrix[2 * step + 1]) : hn::Zero(kFloats)};
}

HWY_INLINE Vector add_squares(Pair pair, Vector sum) {
  return sum + hn::MulAdd(pair.even, pair.even, pair.odd * pair.odd);
}

/// Replaces each sum of squares by the power of two in whose units the norm is just under 2^15, or by NaN if the sum
/// is not finite.
void choose_units(float* squares, int64_t count) {
  for_lanes(count, [=](Lanes at) HWY_ATTR {
    const Vector sum =
        hn::MulAdd(at.load(squares), splat(1.02F), splat(0x1p-100F));  // allows for rounding and underflow
    const auto exponent = hn::ShiftRight<24>(hn::BitCast(kWords, sum) + hn::Set(kWords, (127 - 2 * 14) << 23));
    at.store(hn::MulAdd(sum, hn::Zero(kFloats), hn::BitCast(kFloats, hn::ShiftLeft<23>(exponent))), squares);
  });
}

/// Of a power of two.
HWY_INLINE Vector reciprocal(Vector unit) {
  return hn::BitCast(kFloats, hn::Set(kWords, 254U << 23) - hn::BitCast(kWords, unit));
}

template <class Element>
void find_row_units(Matrix<Element> matrix, float* units) {
  for (int64_t row = 0; row < matrix.rows; ++row) {
    prefetch_row(matrix, row + kRowsAhead);
    Vector sum = hn::Zero(kFloats);
    for_pairs<false>(matrix[row], matrix.columns, [&](int64_t, Pair pair) HWY_ATTR { sum = add_squares(pair, sum); });
    units[row] = sum_of(sum);
  }
  choose_units(units, matrix.rows);
}

/// Null but for integers. There is room to read a whole vector at any column.
template <class Element>
const float* find_column_units(Matrix<Element> matrix, Format format, Scratch& scratch) {
  if (format != Format::int16_pairs) return nullptr;
  float* const units = scratch.take(matrix.columns + kLanes);
  std::fill_n(units, matrix.columns + kLanes, 0.0F);
  for (int64_t step = 0; step < steps_of(matrix.rows, format); ++step) {
    prefetch_row(matrix, 2 * step + 2 * kRowsAhead);
    prefetch_row(matrix, 2 * step + 2 * kRowsAhead + 1);
    for_lanes(matrix.columns, [=](Lanes at) HWY_ATTR {
      const Lanes whole{at.first};
      whole.store(add_squares(load_pair(matrix, step, at), whole.load(units)), units);
    });
  }
  choose_units(units, matrix.columns);
  return units;
}

/// `scale` is the reciprocal of the unit, for integers.
template <Format kFormat>
HWY_INLINE Vector join(Pair pair, Vector scale) {
  const auto low_half = [&](Vector value) HWY_ATTR {
    // The addend rounds to a whole number and leaves it in the low bits.
    if constexpr (kFormat == Format::int16_pairs)
      return hn::BitCast(kWords, hn::MulAdd(value, scale, splat(0x1.8p23F)));
    return hn::ShiftRight<16>(hn::BitCast(kWords, hn::PromoteTo(kFloats, narrowed(value))));
  };
  constexpr hn::ScalableTag<uint16_t> kBits;
  return hn::BitCast(kFloats, hn::OddEven(hn::BitCast(kBits, hn::ShiftLeft<16>(low_half(pair.odd))),
                                          hn::BitCast(kBits, low_half(pair.even))));
}

/// The words of one step of a matrix whose inner dimension runs down the rows.
template <Format kFormat, class Element>
HWY_INLINE Vector load_step(Matrix<Element> matrix, const float* units, int64_t step, Lanes at) {
  if constexpr (kFormat == Format::fp32) return at.load(matrix[step]);
  const Vector scale = kFormat == Format::int16_pairs ? reciprocal(Lanes{at.first}.load(units)) : splat(1);
  return join<kFormat>(load_pair(matrix, step, at), scale);
}

/// Writes the words of a matrix whose inner dimension runs along the rows, and for integers each row's unit.
template <class Element>
void pack_rows(Matrix<Element> matrix, Format format, bool for_right, Matrix<float> words, float* units) {
  if (is_int8(format)) {
    for (int64_t row = 0; row < matrix.rows; ++row) {
      prefetch_row(matrix, row + 2);
      units[row] = round_to_bytes(matrix[row], matrix.columns, for_right, words[row]);
    }
    return;
  }
  with_format(format, [&](auto constant) HWY_ATTR {
    constexpr Format kFormat = constant();
    if constexpr (kFormat == Format::fp32) {
      copy_matrix(matrix, words);
    } else {
      // The rows that have just been measured are still in the first-level cache.
      for (int64_t row = 0; row < matrix.rows; ++row) {
        if (kFormat == Format::int16_pairs && row % kRowsAhead == 0) {
          find_row_units(matrix.slice_rows(row, std::min(kRowsAhead, matrix.rows - row)), units + row);
        }
        const Vector scale = kFormat == Format::int16_pairs ? reciprocal(splat(units[row])) : splat(1);
        for_pairs(matrix[row], matrix.columns, [scale, target = words[row]](int64_t word, Pair pair) HWY_ATTR {
          Lanes{word}.store(join<kFormat>(pair, scale), target);
        });
      }
    }
  });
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

/// Panels of [steps, kTileRows] words. A whole vector is stored at each step and the next step overwrites its excess.
template <class Element>
void pack_left_columns(Matrix<Element> matrix, const Left& left, Scratch scratch) {
  const float* const units = find_column_units(matrix, left.format, scratch);
  if (units) std::copy_n(units, matrix.columns, left.units);
  const int64_t steps = steps_of(matrix.rows, left.format);
  with_format(left.format, [=](auto constant) HWY_ATTR {
    for (int64_t step = 0; step < steps; ++step) {
      const auto store = [&](Lanes at, float* target)
                             HWY_ATTR { hn::StoreU(load_step<constant()>(matrix, units, step, at), kFloats, target); };
      float* target = left.words + step * kTileRows;
      int64_t first = 0;
      for (; kLanes >= kTileRows && first + kLanes <= matrix.columns; first += kTileRows, target += left.panel_stride) {
        store({first}, target);
      }
      for (; first < matrix.columns; first += kTileRows, target += left.panel_stride) {
        const int64_t count = std::min(kTileRows, matrix.columns - first);
        for (int64_t lane = 0; lane < count; lane += kLanes)
          store({first + lane, std::min(kLanes, count - lane)}, target + lane);
      }
    }
  });
}

template <class Element>
void pack_right_columns(Matrix<Element> matrix, const Right& right, Scratch scratch) {
  const float* const units = find_column_units(matrix, right.format, scratch);
  if (units) std::copy_n(units, round_up(matrix.columns, kLanes), right.units);
  with_format(right.format, [=](auto constant) HWY_ATTR {
    for (int64_t step = 0; step < right.steps; ++step) {
      for_lanes(matrix.columns, [=](Lanes at) HWY_ATTR {
        const auto column = static_cast<uint64_t>(at.first);
        hn::Store(
            load_step<constant()>(matrix, units, step, at), kFloats,
            right.words + column / kTileColumns * right.panel_stride + step * kTileColumns + column % kTileColumns);
      });
    }
  });
}

template <class Element>
void pack_right_rows(Matrix<Element> matrix, const Right& right, Scratch scratch) {
  const Matrix<float> words = scratch.take_matrix(kTileColumns, right.steps);
  std::fill(right.units + matrix.rows, right.units + round_up(matrix.rows, kLanes), 0.0F);
  for (int64_t first = 0; first < matrix.rows; first += kTileColumns) {
    const Right panel = right.from(first);
    const int64_t count = std::min(kTileColumns, matrix.rows - first);
    pack_rows(matrix.slice_rows(first, count), right.format, true, words, panel.units);
    for (int64_t row = 0; row < round_up(count, kLanes); row += 4) {
      transpose_four_rows(words.slice_rows(row, std::clamp<int64_t>(count - row, 0, 4)), panel.words + row);
    }
  }
}

}  // namespace

template <class Element>
void pack(Matrix<Element> matrix, bool transposed, const Left& left, Scratch scratch) {
  if (transposed) return pack_left_columns(matrix, left, scratch);
  pack_rows(matrix, left.format, false, {left.words, matrix.rows, left.row_stride, left.row_stride}, left.units);
}

template <class Element>
void pack(Matrix<Element> matrix, bool transposed, const Right& right, Scratch scratch) {
  transposed ? pack_right_rows(matrix, right, scratch) : pack_right_columns(matrix, right, scratch);
}

template void pack(Matrix<float>, bool, const Left&, Scratch);
template void pack(Matrix<float>, bool, const Right&, Scratch);
template void pack(Matrix<BFloat16>, bool, const Left&, Scratch);
template void pack(Matrix<BFloat16>, bool, const Right&, Scratch);

}  // namespace kronika::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
