#include "tests/simulator/product.h"

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "tensor/dtype.h"
#include "tests/simulator/vectorized.h"

namespace kronika::simulator {
namespace {

constexpr int64_t kPanelRows = 64;  // their sums stay in registers

template <class Element>
Element& at(const MatrixView& matrix, int64_t row, int64_t column) {
  return reinterpret_cast<Element*>(matrix.data)[row * matrix.row_stride + column * matrix.column_stride];
}

float load(const MatrixView& matrix, int64_t row, int64_t column) {
  return matrix.type == CUDA_R_32F ? at<float>(matrix, row, column) : float{at<BFloat16>(matrix, row, column)};
}

/// Rows from `first` on, as column-major floats. Those past the last row are zeros.
std::vector<float> widen(const MatrixView& matrix, int64_t first, int64_t rows) {
  std::vector<float> result(rows * matrix.columns);
  const int64_t present = std::min(rows, matrix.rows - first);
  for (int64_t column = 0; column < matrix.columns; ++column) {
    for (int64_t row = 0; row < present; ++row) result[column * rows + row] = load(matrix, first + row, column);
  }
  return result;
}

KRONIKA_VECTORIZED std::array<float, kPanelRows> multiply_panel(const float* panel, std::span<const float> column) {
  std::array<float, kPanelRows> sums{};
  for (const float factor : column) {
#pragma GCC unroll 8
    for (int64_t row = 0; row < kPanelRows; ++row) sums[row] += panel[row] * factor;
    panel += kPanelRows;
  }
  return sums;
}

}  // namespace

void compute(const Product& product) {
  const auto& [alpha, beta, a, b, c, bias, d] = product;
  const std::vector<float> right = widen(b, 0, b.rows);
  for (int64_t first = 0; first < d.rows; first += kPanelRows) {
    const std::vector<float> panel = widen(a, first, kPanelRows);
    for (int64_t column = 0; column < d.columns; ++column) {
      const auto sums = multiply_panel(panel.data(), std::span(right).subspan(column * b.rows, b.rows));
      for (int64_t row = first; row < std::min(first + kPanelRows, d.rows); ++row) {
        float value = alpha * sums[row - first];
        if (c.data) value += beta * load(c, row, column);
        if (bias.data) value += load(bias, row, 0);
        if (d.type == CUDA_R_32F) {
          at<float>(d, row, column) = value;
        } else {
          at<BFloat16>(d, row, column) = BFloat16(value);
        }
      }
    }
  }
}

}  // namespace kronika::simulator
