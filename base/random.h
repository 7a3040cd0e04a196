#pragma once

#include <cstdint>
#include <span>

#ifdef __CUDACC__
#define KRONIKA_HOST_DEVICE __host__ __device__
#else
#define KRONIKA_HOST_DEVICE
#endif

namespace kronika {

/// Bijections in which every input bit affects every output bit (the constants of lowbias32 and SplitMix64).
KRONIKA_HOST_DEVICE constexpr uint32_t scramble32(uint32_t x) {
  x = (x ^ (x >> 16)) * 0x7feb352dU;
  x = (x ^ (x >> 15)) * 0x846ca68bU;
  return x ^ (x >> 16);
}

KRONIKA_HOST_DEVICE constexpr uint64_t scramble64(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
  return x ^ (x >> 31);
}

/// A counter-based generator: a value is a pure function of the seed and of the path of indices that leads to it,
/// as in `Random(seed).at(step).at(sample).uniform()`. There is no state to advance or to save.
class Random {
 public:
  explicit constexpr Random(uint64_t seed) : key_(scramble64(seed + kGolden)) {}

  /// An independent generator for each index, which may be an enumerator.
  template <class Index>
  constexpr Random at(Index index) const {
    return Random(key_ + kGolden * (static_cast<uint64_t>(index) + 1));
  }

  constexpr uint64_t bits() const { return key_; }
  /// In [0, 1).
  constexpr double uniform() const { return static_cast<double>(key_ >> 11) * 0x1p-53; }
  /// In [0, bound).
  constexpr uint64_t below(uint64_t bound) const { return static_cast<uint64_t>((__uint128_t{key_} * bound) >> 64); }
  /// With mean 0 and deviation 1.
  double normal() const;
  /// Normal values with mean 0, several times faster than `normal` gives them.
  void fill_normal(std::span<float> values, float deviation) const;
  /// The `index`-th element of a shuffle of [0, size), in constant time and memory.
  uint64_t shuffled(uint64_t index, uint64_t size) const;

 private:
  static constexpr uint64_t kGolden = 0x9e3779b97f4a7c15ULL;
  uint64_t key_;
};

}  // namespace kronika
