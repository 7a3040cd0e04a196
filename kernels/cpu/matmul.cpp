#include "kernels/matmul.h"

#include "kernels/cpu/onednn.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/matmul.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kronika::kernels::cpu::HWY_NAMESPACE {
namespace {

/// A block of the right operand, kBlockDepth x kBlockColumns, fills half of the smallest second-level cache in use.
constexpr int64_t kBlockDepth = 256;
constexpr int64_t kBlockColumns = 256;
/// The rows of the left operand that are packed at a time, and those that share one packing of the right operand.
constexpr int64_t kPackedRows = 16 * kTileRows;
constexpr int64_t kBlockRows = 1024;
constexpr int64_t kMinTaskProducts = 1 << 17;

/// How the result is cut into tasks. The order of each element's sum does not depend on it.
struct Grid {
  int64_t rows;
  int64_t columns;
};

Grid choose_grid(int64_t m, int64_t n, int64_t k, int threads) {
  const int64_t busy = std::clamp<int64_t>(m * n * k / kMinTaskProducts, 1, threads);
  const int64_t min_down = ceil_div(m, kBlockRows);
  const int64_t min_across = ceil_div(n, kBlockColumns);
  Grid best{};
  int64_t best_cost = std::numeric_limits<int64_t>::max();
  for (int64_t down = min_down; down < min_down + busy; ++down) {
    for (int64_t across = min_across; across < min_across + busy; ++across) {
      const Grid grid{round_up(ceil_div(m, down), 2), round_up(ceil_div(n, across), kTileColumns)};
      const int64_t rounds = ceil_div(ceil_div(m, grid.rows) * ceil_div(n, grid.columns), busy);
      // Fetching an element of an operand takes about as long as 16 products.
      const int64_t cost = rounds * (grid.rows + 16) * (grid.columns + 16);
      if (cost < best_cost) best = grid, best_cost = cost;
      if (down * across >= 2 * busy && across > min_across + 1) break;
    }
  }
  return best;
}

template <class Input, class Output>
void multiply_block(const Matmul& product, int64_t first_row, int64_t first_column, Matrix<Output> result,
                    Scratch scratch) {
  using Pack = Operands<Input>;
  const Matrix<Input> a(product.a);
  const Matrix<Input> b(product.b);
  const Matrix<float> sums = fp32_workspace(result, scratch);
  constexpr bool kInPlace = std::is_same_v<Output, float>;
  if (!kInPlace && product.accumulate) copy_matrix(result, sums);
  float* const bias = product.bias ? scratch.take(result.columns) : nullptr;
  if (bias) copy_row(product.bias.data<Output>() + first_column, bias, result.columns);

  const int64_t k = product.k();
  const int64_t blocks = std::max<int64_t>(1, ceil_div(k, kBlockDepth));
  const int64_t block_depth = round_up(ceil_div(k, blocks), 16);
  for (int64_t block = 0; block < blocks; ++block) {
    const int64_t start = block * block_depth;
    const int64_t depth = std::min(block_depth, k - start);
    Scratch block_scratch = scratch;
    const Right right =
        product.transpose_b
            ? Pack::right_transposed(b.slice_rows(first_column, result.columns).slice_columns(start, depth),
                                     Format::fp32, block_scratch)
            : Pack::right(b.slice_rows(start, depth).slice_columns(first_column, result.columns), Format::fp32,
                          block_scratch);
    for (int64_t row = 0; row < result.rows; row += kPackedRows) {
      const Matrix<float> rows = sums.slice_rows(row, std::min(kPackedRows, result.rows - row));
      Scratch row_scratch = block_scratch;
      const Left left =
          product.transpose_a
              ? Pack::left_transposed(a.slice_rows(start, depth).slice_columns(first_row + row, rows.rows),
                                      Format::fp32, row_scratch)
              : Pack::left(a.slice_rows(first_row + row, rows.rows).slice_columns(start, depth), Format::fp32,
                           row_scratch);
      multiply(left, right, rows, block > 0 || product.accumulate ? Addend{rows.data, rows.stride} : Addend{bias});
    }
  }
  if (!kInPlace) copy_matrix(sums, result);
}

template <class Input, class Output>
void multiply_blocks(Backend& backend, const Matmul& product) {
  const Matrix<Output> c(product.c);
  const Grid grid = choose_grid(c.rows, c.columns, product.k(), backend.threads());
  const int64_t across = ceil_div(c.columns, grid.columns);
  backend.for_tasks(ceil_div(c.rows, grid.rows) * across, [&](int64_t task, Scratch scratch) HWY_ATTR {
    const int64_t row = task / across * grid.rows;
    const int64_t column = task % across * grid.columns;
    const Matrix<Output> result = c.slice_rows(row, std::min(grid.rows, c.rows - row))
                                      .slice_columns(column, std::min(grid.columns, c.columns - column));
    multiply_block<Input>(product, row, column, result, scratch);
  });
}

void matmul(Backend& backend, const Matmul& product) {
  if (product.c.count() == 0) return;
  const bool fp32 = product.a.dtype() == DType::fp32;
  const bool try_onednn = fp32 ? backend.tuning().onednn_fp32 : backend.tuning().onednn_bf16;
  if (try_onednn && product.k() > 0 && backend.onednn().multiply(product)) return;
  if (fp32) {
    multiply_blocks<float, float>(backend, product);
  } else if (product.c.dtype() == DType::fp32) {
    multiply_blocks<BFloat16, float>(backend, product);
  } else {
    multiply_blocks<BFloat16, BFloat16>(backend, product);
  }
}

}  // namespace
}  // namespace kronika::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kronika::kernels::cpu {
KRONIKA_CPU_LAUNCH(Matmul, matmul)
}  // namespace kronika::kernels::cpu
#endif
