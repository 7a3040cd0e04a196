#pragma once

#include <initializer_list>

#include "kernels/cuda/row_walk.cuh"

namespace kronika::kernels::cuda {

/// Sums over all rows of a `RowWalk`, in a fixed order. Each block leaves its own sums in the workspace, and a second
/// kernel adds those to the targets.
class ColumnSums {
 public:
  static constexpr int kMaxVectors = 3;

  /// Makes room in `geometry` for `store`, which overwrites the block's shared memory.
  ColumnSums(const Backend& backend, const RowWalk& walk, Geometry& geometry, int vectors = 1)
      : partials_(backend.workspace<float4>(int64_t{2} * vectors * geometry.grid.y * walk.chunks)),
        blocks_(static_cast<int>(geometry.grid.y)),
        quads_(2 * walk.chunks) {
    geometry.shared_bytes = static_cast<int>(greater(geometry.shared_bytes, walk.threads() * int64_t{sizeof(Floats)}));
  }

  /// For a kernel with a layout of its own, whose `blocks` each fill a row of `partials`.
  ColumnSums(const Backend& backend, int blocks, int64_t columns)
      : partials_(backend.workspace<float4>(blocks * columns / 4)),
        blocks_(blocks),
        quads_(static_cast<int>(columns / 4)) {}
  float* partials() const { return reinterpret_cast<float*>(partials_); }

  /// Takes each thread's sums for one of the vectors. All threads of the block must call it.
  KRONIKA_DEVICE void store(const RowWalk& walk, Floats sums, int vector = 0) const {
    float4* of_threads = shared_memory<float4>();
    ptx::sync_block();
    store_floats(of_threads, threadIdx.x, sums);
    ptx::sync_block();
    if (walk.team() > 0 || !walk.has_columns()) return;
#pragma unroll 1
    for (int team = 1; team < walk.teams; ++team) sums += load_floats(of_threads, team * walk.lanes + threadIdx.x);
    store_floats(partials_, walk.at(vector * blocks_ + static_cast<int>(blockIdx.y)), sums);
  }

  /// Queues the second kernel: one fp32 target for each vector, of which the last may be undefined.
  void add_to(Backend& backend, std::initializer_list<Tensor> targets) const;

 private:
  float4* partials_;  // [vectors, blocks, quads]
  int blocks_;
  int quads_;  // of columns
};

}  // namespace kronika::kernels::cuda
