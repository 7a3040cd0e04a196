#include "base/random.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace kronika {

double Random::normal() const {
  const double radius = std::sqrt(-2 * std::log1p(-uniform()));
  return radius * std::cos(2 * std::numbers::pi * at(0).uniform());
}

void Random::fill_normal(std::span<float> values, float deviation) const {
  for (size_t i = 0; i < values.size(); i += 2) {
    const uint64_t random = at(i).bits();
    const float radius = deviation * std::sqrt(-2 * std::log(static_cast<float>((random >> 32) + 1) * 0x1p-32F));
    const float angle = static_cast<float>(random & 0xffffff) * 0x1p-23F * std::numbers::pi_v<float>;
    values[i] = radius * std::cos(angle);
    if (i + 1 < values.size()) values[i + 1] = radius * std::sin(angle);
  }
}

// A Feistel network permutes the next power of four; a value past `size` goes through it again.
uint64_t Random::shuffled(uint64_t index, uint64_t size) const {
  constexpr int kRounds = 8;
  const int half = std::max(2, (static_cast<int>(std::bit_width(size - 1)) + 1) / 2);
  const uint64_t mask = (uint64_t{1} << half) - 1;
  do {
    uint64_t left = index >> half;
    uint64_t right = index & mask;
    for (int round = 0; round < kRounds; ++round) {
      left ^= at(right * kRounds + round).bits() & mask;
      std::swap(left, right);
    }
    index = left << half | right;
  } while (index >= size);
  return index;
}

}  // namespace kronika
