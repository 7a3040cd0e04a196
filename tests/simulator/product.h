#pragma once

#include <library_types.h>

#include <cstddef>
#include <cstdint>

namespace kronika::simulator {

/// A matrix of bf16 or fp32 with any strides, which count elements.
struct MatrixView {
  std::byte* data = nullptr;
  cudaDataType type = CUDA_R_32F;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t row_stride = 0;
  int64_t column_stride = 0;

  MatrixView transposed() const { return {data, type, columns, rows, column_stride, row_stride}; }
  int64_t element_bytes() const { return type == CUDA_R_32F ? 4 : 2; }
  /// From the first element to the end of the last.
  int64_t extent_bytes() const {
    return ((rows - 1) * row_stride + (columns - 1) * column_stride + 1) * element_bytes();
  }
};

/// d = alpha a b + beta c + bias, summed in fp32. A `c` or a `bias` without data is left out.
struct Product {
  float alpha = 1;
  float beta = 0;
  MatrixView a;
  MatrixView b;
  MatrixView c;
  MatrixView bias;  // one column
  MatrixView d;
};

void compute(const Product& product);

}  // namespace kronika::simulator
