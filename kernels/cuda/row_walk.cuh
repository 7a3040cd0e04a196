#pragma once

#include "kernels/cuda/kernel.cuh"

namespace kronika::kernels::cuda {

/// How a grid covers a matrix. A thread owns one chunk of columns, whose parameters and sums it keeps in registers,
/// and walks down the rows. A team of `lanes` threads lies across a strip of columns, and a block is several teams on
/// neighbouring rows. blockIdx.x chooses the strip; the blocks along y take turns at batches of rows.
struct RowWalk {
  static constexpr int kThreads = 256;  // of a block, unless one team needs more
  static constexpr int kBatch = 4;      // rows that a thread loads before it uses the first, to keep the memory busy

  /// Strips as wide as a warp, or the next power of two for a narrow matrix.
  static RowWalk in_strips(int64_t rows, int64_t columns) {
    const auto chunks = static_cast<int>(columns / kChunkSize);
    const auto lanes = static_cast<int>(std::bit_ceil(static_cast<unsigned>(lesser(chunks, kWarpSize))));
    return {checked_rows(rows), chunks, lanes, kThreads / lanes};
  }
  static RowWalk in_strips(const Tensor& matrix) { return in_strips(matrix.rows(), matrix.columns()); }

  /// One strip: a team holds a whole row.
  static RowWalk in_whole_rows(const Tensor& matrix) {
    RowWalk walk = in_strips(matrix);
    walk.lanes = static_cast<int>(round_up(walk.chunks, walk.lanes));
    walk.teams = static_cast<int>(greater(1, kThreads / greater(1, walk.lanes)));
    return walk;
  }

  int strips() const { return chunks == 0 ? 0 : static_cast<int>(ceil_div(chunks, lanes)); }
  int threads() const { return lanes * teams; }

  /// By default there are several waves of blocks, so that the faster multiprocessors take more of them.
  Geometry geometry(const Backend& backend, int blocks_per_multiprocessor = 32) const {
    const int64_t limit = int64_t{backend.info().multiprocessors} * blocks_per_multiprocessor / greater(1, strips());
    return {dim3(strips(), lesser(ceil_div(rows, teams * kBatch), greater(1, limit))), threads()};
  }

  KRONIKA_DEVICE int team() const { return static_cast<int>(threadIdx.x / lanes); }
  KRONIKA_DEVICE int chunk() const { return static_cast<int>(blockIdx.x * lanes + threadIdx.x % lanes); }
  KRONIKA_DEVICE bool has_columns() const { return chunk() < chunks; }
  /// The index of this thread's chunk of `row`.
  KRONIKA_DEVICE int64_t at(int row) const { return int64_t{row} * chunks + chunk(); }
  /// This thread's part of an fp32 vector, or zeros if there is none.
  KRONIKA_DEVICE Floats columns_of(const float4* vector) const {
    return vector != nullptr && has_columns() ? load_floats(vector, chunk()) : Floats{};
  }

  /// The rows of one thread in one batch. Only the first `count` exist, and none if it has no columns.
  struct Batch {
    int first;
    int count;

    template <class Visit>
    KRONIKA_DEVICE void for_each(Visit visit) const {
      unrolled<kBatch>([&](int i) {
        if (i < count) visit(i, first + i);
      });
    }
  };

  /// All threads of a block make the same number of calls, so `visit` may hold barriers.
  template <class Visit>
  KRONIKA_DEVICE void for_each_batch(Visit visit) const {
    const int block_rows = teams * kBatch;
    const int step = static_cast<int>(gridDim.y) * block_rows;
    for (int first = static_cast<int>(blockIdx.y) * block_rows; first < rows; first += step) {
      const int own = first + team() * kBatch;
      visit(Batch{own, has_columns() ? rows - own : 0});
    }
  }

  /// Calls `use(row, load(row))` for each row of this thread.
  template <class Load, class Use>
  KRONIKA_DEVICE void for_each_row(Load load, Use use) const {
    for_each_batch([&](const Batch& batch) {
      decltype(load(0)) loaded[kBatch] = {};
      batch.for_each([&](int i, int row) { loaded[i] = load(row); });
      batch.for_each([&](int i, int row) { use(row, loaded[i]); });
    });
  }

  int rows;
  int chunks;  // of a row
  int lanes;   // a power of two or a multiple of 32
  int teams;
};

struct TwoChunks {
  uint4 first;
  uint4 second;
};

}  // namespace kronika::kernels::cuda
