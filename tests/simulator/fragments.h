#pragma once

#include <cstdint>

namespace kronika::simulator {

/// Where each value in a lane's registers lies in its matrix, according to CuTe. Indexed [lane][value].
struct Fragments {
  uint8_t a[32][8];  // 16 m + k
  uint8_t b[32][4];  // 16 n + k
  uint8_t c[32][4];  // 8 m + n
  /// For ldmatrix, without and with transposing: 8 x the lane that gave the row's address + the place in that row.
  uint8_t loaded[2][32][8];
};

Fragments make_fragments();

}  // namespace kronika::simulator
