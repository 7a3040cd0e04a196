// Rows as vectors of fp32, for any vector width. Like every -inl.h file, this is read once per instruction set.
#if defined(KRONIKA_CPU_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KRONIKA_CPU_VECTOR_INL_H
#undef KRONIKA_CPU_VECTOR_INL_H
#else
#define KRONIKA_CPU_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include <limits>
#include <numbers>
#include <type_traits>

#include "kernels/cpu/backend.h"
#include "kernels/dropout.h"

HWY_BEFORE_NAMESPACE();
namespace kronika::kernels::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloats;
constexpr hn::ScalableTag<uint32_t> kWords;
constexpr hn::Rebind<hwy::bfloat16_t, hn::ScalableTag<float>> kHalves;
constexpr int64_t kLanes = hn::MaxLanes(kFloats);
constexpr float kLog2E = std::numbers::log2e_v<float>;
constexpr float kMinusInfinity = -std::numeric_limits<float>::infinity();

using Vector = hn::Vec<hn::ScalableTag<float>>;

HWY_INLINE Vector splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE float sum_of(Vector vector) { return hn::ReduceSum(kFloats, vector); }

/// To the nearest bf16, and ties to even. Without an instruction for it, values past 2^100 may be cut instead.
HWY_INLINE hn::Vec<std::remove_const_t<decltype(kHalves)>> narrowed(Vector value) {
#if HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3_ZEN4
  // Adding a number 2^16 times as large, and taking it off again, needs half the instructions of integer rounding.
  const Vector power = hn::Min(hn::And(value, splat(-kMinusInfinity)), splat(0x1p100F));
  const Vector rounded = hn::NegMulAdd(power, splat(0x1.8p16F), hn::MulAdd(power, splat(0x1.8p16F), value));
  constexpr hn::Rebind<uint16_t, hn::ScalableTag<float>> kBits;
  return hn::BitCast(kHalves, hn::TruncateTo(kBits, hn::ShiftRight<16>(hn::BitCast(kWords, rounded))));
#else
  return hn::DemoteTo(kHalves, value);
#endif
}

/// The columns that one vector covers. Lanes past `count` read as zeros and are never written.
struct Lanes {
  int64_t first;
  int64_t count = kLanes;

  template <class Tag>
  HWY_INLINE hn::Vec<Tag> load_as(Tag tag, const void* row) const {
    const auto* const source = static_cast<const hn::TFromD<Tag>*>(row) + first;
    return count == kLanes ? hn::LoadU(tag, source) : hn::LoadN(tag, source, count);
  }
  HWY_INLINE Vector load(const float* row) const { return load_as(kFloats, row); }
  HWY_INLINE Vector load(const BFloat16* row) const { return hn::PromoteTo(kFloats, load_as(kHalves, row)); }

  template <class Tag>
  HWY_INLINE void store_as(Tag tag, hn::Vec<Tag> value, void* row) const {
    auto* const target = static_cast<hn::TFromD<Tag>*>(row) + first;
    count == kLanes ? hn::StoreU(value, tag, target) : hn::StoreN(value, tag, target, count);
  }
  HWY_INLINE void store(Vector value, float* row) const { store_as(kFloats, value, row); }
  HWY_INLINE void store(Vector value, BFloat16* row) const { store_as(kHalves, narrowed(value), row); }

  template <class Element>
  HWY_INLINE void add(Vector value, Element* row) const {
    store(load(row) + value, row);
  }

  /// `value`, with `filler` in the lanes past `count`.
  HWY_INLINE Vector padded(Vector value, float filler) const {
    return count == kLanes ? value : hn::IfThenElse(hn::FirstN(kFloats, count), value, splat(filler));
  }
};

/// Calls `body(lanes)` across a row. The body is inlined twice, so whole vectors pay nothing for the last, partial one.
template <class Body>
HWY_INLINE HWY_FLATTEN void for_lanes(int64_t columns, const Body& body) {
  int64_t first = 0;
  for (; first + kLanes <= columns; first += kLanes) body(Lanes{first});
  if (first < columns) body(Lanes{first, (columns - first) & (kLanes - 1)});
}

/// Calls `finish(lanes, start(lanes))` across a row, with several starts before their ends. For long chains of
/// dependent instructions, which the compiler may then interleave: the processor does not look far enough ahead to do
/// so.
template <class Start, class Finish>
HWY_INLINE HWY_FLATTEN void for_lanes_together(int64_t columns, const Start& start, const Finish& finish) {
  constexpr int kTogether = 4;
  int64_t first = 0;
  for (; first + kTogether * kLanes <= columns; first += kTogether * kLanes) {
    decltype(start(Lanes{})) started[kTogether];
    HWY_UNROLL(4)
    for (int index = 0; index < kTogether; ++index) started[index] = start(Lanes{first + index * kLanes});
    HWY_UNROLL(4)
    for (int index = 0; index < kTogether; ++index) finish(Lanes{first + index * kLanes}, started[index]);
  }
  for (; first < columns; first += kLanes) {
    const Lanes at{first, std::min(kLanes, columns - first)};
    finish(at, start(at));
  }
}

/// The values of two successive steps.
struct Pair {
  Vector even;
  Vector odd;
};

/// From the next `count` elements of a row, at most two vectors' worth.
template <bool>
HWY_INLINE Pair load_pair(const BFloat16* row, int64_t count) {
  constexpr hn::ScalableTag<uint16_t> kBits;
  const auto* const bits = reinterpret_cast<const uint16_t*>(row);
  const auto words = hn::BitCast(kWords, count == 2 * kLanes ? hn::LoadU(kBits, bits) : hn::LoadN(kBits, bits, count));
  return {hn::BitCast(kFloats, hn::ShiftLeft<16>(words)), hn::BitCast(kFloats, words & hn::Set(kWords, 0xffff0000))};
}

template <bool kSorted>
HWY_INLINE Pair load_pair(const float* row, int64_t count) {
  const Vector lower = Lanes{0, std::min(count, kLanes)}.load(row);
  const Vector upper = Lanes{kLanes, std::max<int64_t>(count - kLanes, 0)}.load(row);
  if constexpr (!kSorted) return {lower, upper};
  return {hn::ConcatEven(kFloats, upper, lower), hn::ConcatOdd(kFloats, upper, lower)};
}

/// Calls `body(first word, pair)` along a row. Unless `kSorted`, the pair has its elements in any order.
template <bool kSorted = true, class Element, class Body>
HWY_INLINE HWY_FLATTEN void for_pairs(const Element* row, int64_t columns, const Body& body) {
  int64_t word = 0;
  for (; 2 * (word + kLanes) <= columns; word += kLanes) body(word, load_pair<kSorted>(row + 2 * word, 2 * kLanes));
  if (2 * word < columns) body(word, load_pair<kSorted>(row + 2 * word, columns - 2 * word));
}

template <class Source, class Target>
HWY_INLINE void copy_row(const Source* source, Target* target, int64_t columns) {
  for_lanes(columns, [=](Lanes at) HWY_ATTR { at.store(at.load(source), target); });
}

template <class Source, class Target>
HWY_INLINE void add_row(const Source* source, Target* target, int64_t columns) {
  for_lanes(columns, [=](Lanes at) HWY_ATTR { at.add(at.load(source), target); });
}

template <class Source, class Target>
void copy_matrix(Matrix<Source> source, Matrix<Target> target) {
  for (int64_t row = 0; row < source.rows; ++row) copy_row(source[row], target[row], source.columns);
}

template <class Element>
void zero_matrix(Matrix<Element> matrix) {
  for (int64_t row = 0; row < matrix.rows; ++row) std::fill_n(matrix[row], matrix.columns, Element(0.0F));
}

/// Where to compute `result` in fp32: in place if that is its type, else in scratch.
template <class Element>
Matrix<float> fp32_workspace(Matrix<Element> result, Scratch& scratch) {
  if constexpr (std::is_same_v<Element, float>) {
    return result;
  } else {
    return scratch.take_matrix(result.rows, result.columns);
  }
}

HWY_INLINE float max_of(const float* row, int64_t columns) {
  // Four running maxima hide the latency of each.
  Vector maxima[4] = {splat(kMinusInfinity), splat(kMinusInfinity), splat(kMinusInfinity), splat(kMinusInfinity)};
  int64_t first = 0;
  for (; first + 4 * kLanes <= columns; first += 4 * kLanes) {
    for (int index = 0; index < 4; ++index)
      maxima[index] = hn::Max(maxima[index], Lanes{first + index * kLanes}.load(row));
  }
  Vector maximum = hn::Max(hn::Max(maxima[0], maxima[1]), hn::Max(maxima[2], maxima[3]));
  for_lanes(columns - first,
            [&](Lanes at) HWY_ATTR { maximum = hn::Max(maximum, at.padded(at.load(row + first), kMinusInfinity)); });
  return hn::ReduceMax(kFloats, maximum);
}

/// 2^x for x below 127, within 3e-7 of its value; 0 from -127 down. NaN stays NaN.
HWY_INLINE Vector exp2(Vector x) {
  x = hn::Max(splat(-127), x);  // in this order, x86 too keeps a NaN
  // Adding this rounds to a whole number and leaves that number's biased exponent in the low bits.
  const Vector rounder = splat(0x1.8p23F + 127);
  const Vector rounded = x + rounder;
  const Vector fraction = x - (rounded - rounder);
  Vector power = splat(0.00132647239F);
  for (const float coefficient : {0.00967151287F, 0.0555073375F, 0.240222421F, 0.693146978F, 1.0F})
    power = hn::MulAdd(power, fraction, splat(coefficient));
  return power * hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(kWords, rounded)));
}

/// The dropout mask of one row. It keeps everything if the rate is 0.
class RowMask {
 public:
  RowMask() = default;
  /// `column_keys` come from `make_column_keys`.
  HWY_INLINE RowMask(const Dropout& dropout, const uint32_t* column_keys, int64_t row, int head = 0)
      : column_keys_(dropout.rate > 0 ? column_keys : nullptr),
        key_(column_keys_ ? dropout_row_key(dropout.row_seeds.data<uint32_t>()[row], dropout.site, head) : 0),
        threshold_(dropout.threshold()) {}

  /// Zeroes the dropped lanes, and leaves scaling the others to the caller.
  HWY_INLINE Vector apply(Lanes at, Vector value) const {
    if (!column_keys_) return value;
    const auto hash = hn::Set(kWords, key_) * at.load_as(kWords, column_keys_);
    return hn::IfThenZeroElse(hn::RebindMask(kFloats, hash < hn::Set(kWords, threshold_)), value);
  }

 private:
  const uint32_t* column_keys_ = nullptr;
  uint32_t key_ = 0;
  uint32_t threshold_ = 0;
};

/// Turns scores into exp(scale (score - maximum)) with the dropped ones zeroed. Returns the sum before dropping.
HWY_INLINE float exponentiate(float* scores, int64_t count, float scale, float maximum, RowMask mask = {}) {
  Vector sum = hn::Zero(kFloats);
  for_lanes_together(
      count,
      [=](Lanes at) HWY_ATTR { return at.padded(exp2((at.load(scores) - splat(maximum)) * splat(scale * kLog2E)), 0); },
      [&](Lanes at, Vector weight) HWY_ATTR {
        sum += weight;
        at.store(mask.apply(at, weight), scores);
      });
  return sum_of(sum);
}

inline const uint32_t* make_column_keys(int64_t columns, Scratch& scratch) {
  auto* const keys = scratch.take<uint32_t>(columns);
  for (int64_t column = 0; column < columns; ++column) keys[column] = dropout_column_key(column);
  return keys;
}

}  // namespace kronika::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
