// Rounding to 8-bit integers, within limits that let a processor sum a run of their products in 16 bits.
//
// A run has two groups of 16 elements. Each group's norm is kept under 181 in both operands, so that its sum of
// products is under 181^2 < 2^15. The instruction that multiplies adds two neighbouring products and saturates, where
// the left bytes are offset to be unsigned: so two neighbours in the right operand are also kept to a size of 128
// together, and 255 x 128 < 2^15. Each run has a factor of its own, so that an outlier coarsens no more than its run.
// With factors up to 32, the 64 groups of a row sum to less than 2^31.
#include <cmath>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/bytes.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kronika::kernels::cpu::HWY_NAMESPACE {
namespace {

/// Before rounding, which adds up to 2 to a group's norm and up to 1 to a pair's size.
constexpr float kMaxGroupNorm = 178.9F;
constexpr float kMaxSize = 126.9F;
constexpr float kMaxFactor = 32;
constexpr int64_t kRunPairs = kRunDepth / 2;
constexpr hn::FixedTag<float, 4> kFour;

/// Writes the square of the least unit that each run allows. Returns whether all are finite.
template <class Element>
bool measure_runs(const Element* row, int64_t count, bool for_right, float* squared_units) {
  HWY_ALIGN float squares[kMaxByteDepth / 2];  // of each pair, as are the sizes
  HWY_ALIGN float sizes[kMaxByteDepth / 2];
  const int64_t pairs = round_up(count, kRunDepth) / 2;
  for (float* values : {squares, sizes}) std::fill(values + count / 2, values + pairs, 0.0F);
  for_pairs(row, count, [&](int64_t word, Pair pair) HWY_ATTR {
    const Vector even = hn::Abs(pair.even);
    const Vector odd = hn::Abs(pair.odd);
    Lanes{word}.store(hn::MulAdd(even, even, odd * odd), squares);
    Lanes{word}.store(for_right ? even + odd : hn::Max(even, odd), sizes);
  });
  auto total = hn::Zero(kFour);
  for (int64_t first = 0; first < pairs; first += kRunPairs) {
    auto sum = hn::Load(kFour, squares + first);
    auto size = hn::Load(kFour, sizes + first);
    for (int64_t pair = first + 4; pair < first + kRunPairs; pair += 4) {
      sum += hn::Load(kFour, squares + pair);
      size = hn::Max(size, hn::Load(kFour, sizes + pair));
    }
    total += sum;
    const auto for_norms = (sum + hn::Shuffle1032(sum)) * hn::Set(kFour, 1 / (kMaxGroupNorm * kMaxGroupNorm));
    const auto for_sizes = size * hn::Set(kFour, 1 / kMaxSize);
    squared_units[first / kRunPairs] = hn::ReduceMax(kFour, hn::Max(for_norms, for_sizes * for_sizes));
  }
  return std::isfinite(hn::ReduceSum(kFour, total));
}

void write_group_sums(float* run) {
  constexpr hn::FixedTag<int16_t, 8> kShorts;
  constexpr hn::FixedTag<int32_t, 4> kPairs;
  auto sums = hn::Zero(kShorts);
  for (int64_t word = kRunBytes; word < kRunWords; word += 4) {
    sums -= hn::SatWidenMulPairwiseAdd(kShorts, hn::Set(hn::FixedTag<uint8_t, 16>(), 1),
                                       hn::BitCast(hn::FixedTag<int8_t, 16>(), hn::LoadU(kFour, run + word)));
  }
  sums += hn::BitCast(kShorts, hn::Shuffle1032(hn::BitCast(kPairs, sums)));
  sums += hn::BitCast(kShorts, hn::Shuffle2301(hn::BitCast(kPairs, sums)));
  run[kRunSums] = hn::GetLane(hn::BitCast(kFour, sums));
}

}  // namespace

template <class Element>
float round_to_bytes(const Element* row, int64_t count, bool for_right, float* words) {
  const int64_t runs = ceil_div(count, kRunDepth);
  HWY_ALIGN float scales[kMaxByteDepth / kRunDepth] = {};
  HWY_ALIGN float factors[kMaxByteDepth / kRunDepth];
  const bool finite = measure_runs(row, count, for_right, scales);
  constexpr float kLeastSquare = 0x1p-114F;  // below it, the squares of elements underflow
  const float unit = std::sqrt(std::max(max_of(scales, std::ssize(scales)), kLeastSquare)) / kMaxFactor;
  // Adding this rounds to a whole number and leaves it in the low bits.
  constexpr float kRounder = 0x1.8p23F;
  for_lanes(std::ssize(scales), [&](Lanes at) HWY_ATTR {
    const Vector needed = hn::Ceil(hn::Sqrt(at.load(scales)) * splat(1 / unit));
    const Vector factor = hn::Clamp(needed, splat(1), splat(kMaxFactor));
    const auto bits = hn::BitCast(kWords, factor + splat(kRounder)) & hn::Set(kWords, 0xffff);
    at.store(hn::BitCast(kFloats, bits | hn::ShiftLeft<16>(bits)), factors);
    at.store(splat(1 / unit) / factor, scales);
  });

  const Vector rounder = splat(kRounder + (for_right ? 0 : kByteOffset));
  constexpr hn::Rebind<uint8_t, hn::ScalableTag<float>> kBytes;
  for (int64_t run = 0; run < runs; ++run) {
    float* const target = words + run * kRunWords;
    std::memcpy(target + kRunFactor, factors + run, sizeof(float));
    const Vector scale = splat(scales[run]);
    for (int64_t place = 0; place < kRunDepth; place += kLanes) {
      const int64_t first = run * kRunDepth + place;
      const Vector values =
          Lanes{first, first + kLanes <= count ? kLanes : std::max<int64_t>(count - first, 0)}.load(row);
      hn::StoreU(hn::TruncateTo(kBytes, hn::BitCast(kWords, hn::MulAdd(values, scale, rounder))), kBytes,
                 reinterpret_cast<uint8_t*>(target + kRunBytes) + place);
    }
  }
  for (int64_t run = 0; for_right && run < runs; ++run) write_group_sums(words + run * kRunWords);
  return finite ? unit : NAN;
}

template float round_to_bytes(const float*, int64_t, bool, float*);
template float round_to_bytes(const BFloat16*, int64_t, bool, float*);

}  // namespace kronika::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
