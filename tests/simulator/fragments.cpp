#include "tests/simulator/fragments.h"

#include <cstdlib>
#include <cute/atom/copy_traits_sm75.hpp>
#include <cute/atom/mma_traits_sm80.hpp>

namespace kronika::simulator {
namespace {

/// CuTe numbers the elements of a matrix by columns. The two values of a pair are neighbours in a row.
template <class Layout, int kPairs>
void tabulate_operand(uint8_t (&table)[32][kPairs], int rows, int row_stride, int pair_stride) {
  static_assert(cute::size(Layout{}) == 32 * 2 * kPairs);
  for (int lane = 0; lane < 32; ++lane) {
    for (int pair = 0; pair < kPairs; ++pair) {
      const int index = Layout{}(lane, 2 * pair);
      if (index / rows % 2 != 0 || Layout{}(lane, 2 * pair + 1) != index + rows) std::abort();
      table[lane][pair] = index % rows * row_stride + index / rows / 2 * pair_stride;
    }
  }
}

/// Both layouts of a copy lead from (lane, bit) to one common numbering of the bits.
template <class Instruction>
void tabulate_load(uint8_t (&table)[32][8]) {
  using Traits = cute::Copy_Traits<Instruction>;
  uint8_t source[256];
  for (int index = 0; index < 256; ++index)
    source[typename Traits::SrcLayout{}(index / 8, index % 8 * 16) / 16] = index;
  for (int lane = 0; lane < 32; ++lane) {
    for (int value = 0; value < 8; ++value)
      table[lane][value] = source[typename Traits::DstLayout{}(lane, 16 * value) / 16];
  }
}

}  // namespace

Fragments make_fragments() {
  using Mma = cute::MMA_Traits<cute::SM80_16x8x16_F32BF16BF16F32_TN>;
  Fragments fragments{};
  tabulate_operand<Mma::ALayout>(fragments.a, 16, 8, 1);
  tabulate_operand<Mma::BLayout>(fragments.b, 8, 1, 8);
  tabulate_operand<Mma::CLayout>(fragments.c, 16, 4, 1);
  tabulate_load<cute::SM75_U32x4_LDSM_N>(fragments.loaded[0]);
  tabulate_load<cute::SM75_U16x8_LDSM_T>(fragments.loaded[1]);
  return fragments;
}

}  // namespace kronika::simulator
