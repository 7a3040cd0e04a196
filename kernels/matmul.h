#pragma once

#include "kernels/context.h"

namespace kronika::kernels {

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

  int64_t m() const { return c.rows(); }
  int64_t n() const { return c.columns(); }
  int64_t k() const { return transpose_a ? a.rows() : a.columns(); }
};
KRONIKA_OPERATION(Matmul)

}  // namespace kronika::kernels
