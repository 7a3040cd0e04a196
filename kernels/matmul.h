#pragma once

#include <vector>

#include "kernels/context.h"

namespace kronika::kernels {

namespace cpu {
enum class Format : int;
}  // namespace cpu

/// A weight that never changes, in the form in which this processor multiplies by its transpose.
struct PackedFactor {
  std::shared_ptr<void> words;
  int64_t columns = 0;  // of a product: the weight's rows
  int64_t depth = 0;
  DType precision = DType::fp32;
  cpu::Format format{};
  bool finite = true;  // the weight was
};

namespace cpu {
/// Whether packed factors are at least as fast as plain ones on this processor.
bool gains_by_packing(DType precision);
/// `weights` are host matrices of any floating-point type and alignment. `precision` is fp32, bf16 or int8.
std::vector<PackedFactor> pack_factors(Backend& backend, std::span<const Tensor> weights, DType precision);
}  // namespace cpu

/// c = op(a) op(b) + bias, or c += op(a) op(b), where op transposes on request.
///
/// `a` and `b` are activations of one type; `c` has that type or is fp32. Rows of all three may lie any multiple of 8
/// elements apart. The inner size may be 0.
struct Matmul {
  Tensor a;  // [m, k], or [k, m] if transposed
  bool transpose_a = false;
  Tensor b;  // [k, n], or [n, k] if transposed
  bool transpose_b = false;
  Tensor bias;  // optional, [n], in the type of c; not together with `accumulate`
  Tensor c;     // [m, n]
  bool accumulate = false;
  /// Lets a CPU that gains by it round each element of a bf16 factor by up to 1.01 x 2^-15 times the norm of its row of
  /// op(a) or column of op(b). Norms count as at least 2^-50, and as infinite from 2^63 on.
  bool allow_fixed_point = false;
  /// On the CPU, these stand side by side for the transpose of `b`, which is then not read. They have one shape, and
  /// fixed point is allowed. Their precision is the type of `a`, or else int8, which rounds each element of either
  /// factor by up to 1/89 of the largest in its row of `a` or `b`. That one counts as at least 2^-51, and as infinite
  /// from 2^58 on.
  std::span<const PackedFactor> packed_b;

  int64_t m() const { return c.rows(); }
  int64_t n() const { return c.columns(); }
  int64_t k() const { return transpose_a ? a.rows() : a.columns(); }
};
KRONIKA_OPERATION(Matmul)

}  // namespace kronika::kernels
