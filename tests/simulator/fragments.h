#pragma once

#include <cstdint>

namespace kronika::simulator {

/// Where the registers of a lane lie in their matrices, according to CuTe. Indexed [lane][pair of values].
struct Fragments {
  uint8_t a[32][4];  // 8 m + k / 2
  uint8_t b[32][2];  // 8 (k / 2) + n
  uint8_t c[32][2];  // 4 m + n / 2
  /// For ldmatrix, without and with transposing, and for each single value: 8 x the lane that gave the address of its
  /// row + its place in that row.
  uint8_t loaded[2][32][8];
};

Fragments make_fragments();

}  // namespace kronika::simulator
