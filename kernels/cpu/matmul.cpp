#include "kernels/matmul.h"

#include "kernels/cpu/onednn.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/matmul.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kronika::kernels::cpu::HWY_NAMESPACE {
namespace {

/// A block of the right operand, kBlockSteps x kBlockColumns, fills half of the smallest second-level cache in use.
constexpr int64_t kBlockSteps = 256;
constexpr int64_t kBlockColumns = 256;
/// The rows of the result that share one packing of such a block.
constexpr int64_t kBlockRows = 1024;
/// The rows of `a` that are packed at a time, or its columns if it is transposed.
constexpr int64_t kPackedRows = 4 * kTileRows;
constexpr int64_t kPackedColumns = 16 * kTileRows;
constexpr int64_t kMinTaskProducts = 1 << 17;

struct Range {
  int64_t first;
  int64_t count;
};

Range part_of(int64_t total, int64_t size, int64_t index) {
  return {index * size, std::min(size, total - index * size)};
}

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

/// A block of op(matrix), given by its range along the inner dimension and across it, as it lies in `matrix`.
template <class Element>
Matrix<Element> block_of(const Tensor& matrix, bool inner_along_rows, Range inner, Range outer) {
  const auto [rows, columns] = inner_along_rows ? std::pair(outer, inner) : std::pair(inner, outer);
  return Matrix<Element>(matrix).slice_rows(rows.first, rows.count).slice_columns(columns.first, columns.count);
}

template <class Input, class Output>
void multiply_block(const Matmul& product, Format format, Range rows, Range columns, Scratch scratch) {
  constexpr bool kInPlace = std::is_same_v<Output, float>;
  const auto pack_left = product.transpose_a ? Operands<Input>::left_transposed : Operands<Input>::left;
  const auto pack_right = product.transpose_b ? Operands<Input>::right_transposed : Operands<Input>::right;
  const int64_t packed_rows = product.transpose_a ? kPackedColumns : kPackedRows;
  const int64_t k = product.k();
  const int64_t blocks = std::max<int64_t>(1, ceil_div(k, format == Format::fp32 ? kBlockSteps : 2 * kBlockSteps));
  const int64_t depth = round_up(ceil_div(k, blocks), 16);

  const Matrix<Output> result = block_of<Output>(product.c, true, columns, rows);
  // With one block, sums that are not kept in place are needed for a few rows at a time only.
  const bool transient = !kInPlace && blocks == 1;
  const Matrix<float> all_sums = fp32_workspace(transient ? result.slice_rows(0, packed_rows) : result, scratch);
  float* const bias = product.bias ? scratch.take(columns.count) : nullptr;
  if (bias) copy_row(product.bias.data<Output>() + columns.first, bias, columns.count);

  for (int64_t block = 0; block < blocks; ++block) {
    const Range inner = part_of(k, depth, block);
    Scratch block_scratch = scratch;
    const Right right =
        pack_right(block_of<Input>(product.b, product.transpose_b, inner, columns), format, block_scratch);
    for (int64_t row = 0; row < rows.count; row += packed_rows) {
      const int64_t count = std::min(packed_rows, rows.count - row);
      const Matrix<float> sums = all_sums.slice_rows(transient ? 0 : row, count);
      if (!kInPlace && product.accumulate && block == 0) copy_matrix(result.slice_rows(row, count), sums);
      Scratch row_scratch = block_scratch;
      const Matrix<Input> left = block_of<Input>(product.a, !product.transpose_a, inner, {rows.first + row, count});
      multiply(pack_left(left, format, row_scratch), right, sums,
               block > 0 || product.accumulate ? Addend{sums.data, sums.stride} : Addend{bias});
      if (!kInPlace && block == blocks - 1) copy_matrix(sums, result.slice_rows(row, count));
    }
  }
}

template <class Input, class Output>
void multiply_blocks(Backend& backend, const Matmul& product) {
  const Format format = backend.tuning().format(product.a.dtype(), product.allow_fixed_point);
  const Grid grid = choose_grid(product.m(), product.n(), product.k(), backend.threads());
  const int64_t across = ceil_div(product.n(), grid.columns);
  backend.for_tasks(ceil_div(product.m(), grid.rows) * across, [&](int64_t task, Scratch scratch) HWY_ATTR {
    multiply_block<Input, Output>(product, format, part_of(product.m(), grid.rows, task / across),
                                  part_of(product.n(), grid.columns, task % across), scratch);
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
