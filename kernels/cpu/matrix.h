#pragma once

#include "tensor/tensor.h"

namespace kronika::kernels::cpu {

/// Row-major elements that something else owns. Unlike a Tensor, it is free to copy and to slice.
template <class Element>
struct Matrix {
  Matrix(Element* first, int64_t row_count, int64_t column_count, int64_t row_stride)
      : data(first), rows(row_count), columns(column_count), stride(row_stride) {}
  explicit Matrix(const Tensor& tensor)
      : Matrix(tensor.data<Element>(), tensor.rows(), tensor.columns(), tensor.stride()) {}

  Element* operator[](int64_t row) const { return data + row * stride; }
  Matrix slice_rows(int64_t first, int64_t count) const { return {(*this)[first], count, columns, stride}; }
  Matrix slice_columns(int64_t first, int64_t count) const { return {data + first, rows, count, stride}; }

  Element* data;
  int64_t rows;
  int64_t columns;
  int64_t stride;
};

}  // namespace kronika::kernels::cpu
