#include "kernels/cuda/kernel.cuh"
#include "kernels/cuda/products.h"
#include "kernels/matmul.h"

namespace kronika::kernels::cuda {
namespace {

struct FillArguments {
  const uint4* row;  // or null for zeros
  uint4* matrix;
  int64_t rows;
  int64_t chunks;  // of a row
  int64_t stride;  // in chunks
};

__global__ void fill_rows_kernel(const FillArguments arguments) {
  for_each_index(arguments.rows * arguments.chunks, [&](int64_t index) {
    const int64_t chunk = index % arguments.chunks;
    arguments.matrix[index / arguments.chunks * arguments.stride + chunk] =
        arguments.row != nullptr ? uint4{arguments.row[chunk]} : uint4{};
  });
}

/// Sets each row of `matrix` to `row`, of the same type, or to zeros if that is undefined.
void fill_rows(Backend& backend, const Tensor& matrix, const Tensor& row) {
  const int64_t chunk_size = int64_t{sizeof(uint4)} / size_of(matrix.dtype());
  const int64_t chunks = matrix.columns() / chunk_size;
  run(backend, fill_rows_kernel, flat_geometry(backend, matrix.rows() * chunks),
      {row.data<uint4>(), matrix.data<uint4>(), matrix.rows(), chunks, matrix.stride() / chunk_size});
}

}  // namespace

void launch(Backend& backend, const Matmul& operation) {
  require_bf16(operation.a);
  if (operation.c.count() == 0) return;
  if (operation.k() == 0) {
    if (!operation.accumulate) fill_rows(backend, operation.c, operation.bias);
    return;
  }
  if (backend.products().multiply(operation)) return;

  // Adding the product to the bias rounds once, as the epilogue would.
  fill_rows(backend, operation.c, operation.bias);
  Matmul onto_bias = operation;
  onto_bias.bias = {};
  onto_bias.accumulate = true;
  backend.products().multiply(onto_bias);
}

}  // namespace kronika::kernels::cuda
