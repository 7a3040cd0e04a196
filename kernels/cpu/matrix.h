#pragma once

#include "tensor/tensor.h"

namespace kronika::kernels::cpu {

struct Range {
  int64_t end() const { return first + count; }

  int64_t first;
  int64_t count;
};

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
  Matrix slice(Range down, Range across) const {
    return {(*this)[down.first] + across.first, down.count, across.count, stride};
  }

  Element* data;
  int64_t rows;
  int64_t columns;
  int64_t stride;
};

/// A Matrix of fp32 or of bf16, or none.
struct AnyMatrix {
  AnyMatrix() = default;
  template <class Element>
  AnyMatrix(Matrix<Element> matrix)
      : data(matrix.data),
        rows(matrix.rows),
        columns(matrix.columns),
        stride(matrix.stride),
        is_bf16(std::is_same_v<Element, BFloat16>) {}
  explicit AnyMatrix(const Tensor& tensor)
      : data(tensor.data()),
        rows(tensor.rows()),
        columns(tensor.columns()),
        stride(tensor.stride()),
        is_bf16(tensor.dtype() == DType::bf16) {}
  /// One whose slices have these elements in every row.
  static AnyMatrix repeated(const Tensor& row) {
    AnyMatrix matrix(row.view({1, row.count()}));
    matrix.stride = 0;
    return matrix;
  }

  /// Calls `body` with the Matrix.
  template <class Body>
  [[gnu::always_inline]] void visit(const Body& body) const {
    if (is_bf16) return body(Matrix(static_cast<BFloat16*>(data), rows, columns, stride));
    body(Matrix(static_cast<float*>(data), rows, columns, stride));
  }

  AnyMatrix slice(Range down, Range across) const {
    AnyMatrix part;
    if (data) visit([&](auto matrix) { part = matrix.slice(down, across); });
    return part;
  }

  void* data = nullptr;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t stride = 0;
  bool is_bf16 = false;
};

}  // namespace kronika::kernels::cpu
