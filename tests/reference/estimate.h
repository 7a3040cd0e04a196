#pragma once

#include <Eigen/Core>

#include "tensor/dtype.h"

namespace kronika::reference {

using Array = Eigen::Array<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// A float64 matrix that knows how far a plain fp32 computation of it may stray, so that no tolerance is tuned.
///
/// Every operation below adds the worst rounding error of fp32 and passes on those of its operands, to first order.
/// Independent errors add as squares. In binary operations a single row, column or number is repeated to fit.
struct Estimate {
  Estimate() = default;
  /// Values that the computation is given, and so has exactly.
  explicit Estimate(const Array& exact);
  Estimate(Array values, Array squared_errors);
  /// A constant, which the computation holds in fp32.
  Estimate(double constant);
  static Estimate zeros(int64_t rows, int64_t columns);

  int64_t rows() const { return value.rows(); }
  int64_t columns() const { return value.cols(); }

  /// How far each element may be off once it is stored as `dtype`: one rounding, and four times the error so far.
  /// Roundings are spread evenly up to their worst, which puts this about nine standard deviations out.
  Array tolerance(DType dtype) const;

  Array value;
  Array squared_error;
};

/// Lets the computation round an intermediate result to `dtype`.
Estimate rounded(const Estimate& x, DType dtype);

Estimate operator+(const Estimate& a, const Estimate& b);
Estimate operator-(const Estimate& a, const Estimate& b);
Estimate operator*(const Estimate& a, const Estimate& b);
Estimate operator/(const Estimate& a, const Estimate& b);
Estimate square(const Estimate& x);
Estimate sqrt(const Estimate& x);
Estimate exp(const Estimate& x);
Estimate log(const Estimate& x);
Estimate erf(const Estimate& x);

Estimate transposed(const Estimate& x);
Estimate product(const Estimate& a, const Estimate& b);
/// Likewise, where the factors may be rounded to fixed point as kernels/matmul.h describes.
Estimate fixed_point_product(const Estimate& a, const Estimate& b);
Estimate int8_product(const Estimate& a, const Estimate& b);

/// These three give a column. Sums may be taken in any order.
Estimate row_sums(const Estimate& x);
Estimate row_means(const Estimate& x);
Estimate row_log_sum_exp(const Estimate& x);

/// `start`, a row, plus every row of `x`.
Estimate add_rows(const Estimate& start, const Estimate& x);

}  // namespace kronika::reference
