#include "tests/reference/estimate.h"

#include <cmath>
#include <numbers>

#include "base/error.h"

namespace kronika::reference {
namespace {

constexpr double kFp32Rounding = 0x1p-24;
constexpr double kBf16Rounding = 0x1p-8;
constexpr double kFunctionRounding = 4 * kFp32Rounding;  // fast exp, log, erf, root and reciprocal: two last places
constexpr double kUnderflow = 0x1p-100;                  // what is smaller may be flushed to zero, or clamped

double rounding_of(DType dtype) { return dtype == DType::bf16 ? kBf16Rounding : kFp32Rounding; }

Estimate with_rounding(Array value, Array squared_error, double rounding = kFp32Rounding) {
  squared_error += (rounding * value).square();
  return {std::move(value), std::move(squared_error)};
}

Estimate repeated_to_fit(const Estimate& x, const Estimate& other) {
  const int64_t down = x.rows() == 1 ? other.rows() : 1;
  const int64_t across = x.columns() == 1 ? other.columns() : 1;
  if (down == 1 && across == 1) return x;
  return {x.value.replicate(down, across), x.squared_error.replicate(down, across)};
}

std::pair<Estimate, Estimate> fitted(const Estimate& a, const Estimate& b) {
  std::pair both(repeated_to_fit(a, b), repeated_to_fit(b, a));
  require(both.first.rows() == both.second.rows() && both.first.columns() == both.second.columns(),
          "[{}, {}] does not fit [{}, {}]", a.rows(), a.columns(), b.rows(), b.columns());
  return both;
}

/// Each addition rounds a partial sum, whose square is about that of the whole sum plus those of the terms.
Estimate summed(Array sums, Array squared_error, const Array& squared_terms, double additions) {
  squared_error += additions * kFp32Rounding * kFp32Rounding * (sums.square() + squared_terms);
  return {std::move(sums), std::move(squared_error)};
}

Array multiply(const Array& a, const Array& b) {
  if (a.isZero(0) || b.isZero(0)) return Array::Zero(a.rows(), b.cols());
  return a.matrix() * b.matrix();
}

Array sum_each_row(const Array& x) { return x.rowwise().sum(); }

}  // namespace

Estimate::Estimate(const Array& exact) : value(exact), squared_error(Array::Zero(exact.rows(), exact.cols())) {}

Estimate::Estimate(Array values, Array squared_errors)
    : value(std::move(values)), squared_error(std::move(squared_errors)) {}

Estimate::Estimate(double constant) : Estimate(with_rounding(Array::Constant(1, 1, constant), Array::Zero(1, 1))) {}

Estimate Estimate::zeros(int64_t rows, int64_t columns) { return Estimate(Array::Zero(rows, columns)); }

Array Estimate::tolerance(DType dtype) const {
  return rounding_of(dtype) * value.abs() + 4 * squared_error.sqrt() + kUnderflow;
}

Estimate rounded(const Estimate& x, DType dtype) { return with_rounding(x.value, x.squared_error, rounding_of(dtype)); }

Estimate operator+(const Estimate& a, const Estimate& b) {
  const auto [x, y] = fitted(a, b);
  return with_rounding(x.value + y.value, x.squared_error + y.squared_error);
}

Estimate operator-(const Estimate& a, const Estimate& b) { return a + Estimate(-b.value, b.squared_error); }

Estimate operator*(const Estimate& a, const Estimate& b) {
  const auto [x, y] = fitted(a, b);
  return with_rounding(x.value * y.value, x.squared_error * y.value.square() + y.squared_error * x.value.square());
}

Estimate operator/(const Estimate& a, const Estimate& b) {
  return a * with_rounding(b.value.inverse(), b.squared_error / b.value.square().square(), kFunctionRounding);
}

Estimate square(const Estimate& x) { return with_rounding(x.value.square(), 4 * x.value.square() * x.squared_error); }

Estimate sqrt(const Estimate& x) {
  return with_rounding(x.value.sqrt(), x.squared_error / (4 * x.value + kUnderflow), kFunctionRounding);
}

Estimate exp(const Estimate& x) {
  const Array value = x.value.exp();
  const Estimate in_base_two = rounded(x, DType::fp32);
  return with_rounding(value, value.square() * in_base_two.squared_error + kUnderflow * kUnderflow, kFunctionRounding);
}

// Near 1 for log, and near 0 for erf, fast versions keep their absolute error and not their relative one.
Estimate log(const Estimate& x) {
  return with_rounding(x.value.log(), x.squared_error / x.value.square() + kFunctionRounding * kFunctionRounding,
                       kFunctionRounding);
}

Estimate erf(const Estimate& x) {
  const Array slope = 2 * std::numbers::inv_sqrtpi * (-x.value.square()).exp();
  return {x.value.unaryExpr([](double element) { return std::erf(element); }),
          slope.square() * x.squared_error + kFunctionRounding * kFunctionRounding};
}

Estimate transposed(const Estimate& x) { return {x.value.transpose(), x.squared_error.transpose()}; }

Estimate product(const Estimate& a, const Estimate& b) {
  const Array a_squared = a.value.square();
  const Array b_squared = b.value.square();
  // Tensor cores truncate after every 16 terms. Those errors lean one way, so they add up before they are squared.
  const auto terms = static_cast<double>(a.columns());
  const double truncations = terms / 16;
  return summed(multiply(a.value, b.value), multiply(a.squared_error, b_squared) + multiply(a_squared, b.squared_error),
                multiply(a_squared, b_squared), terms + truncations * truncations);
}

Estimate fixed_point_product(const Estimate& a, const Estimate& b) {
  const auto round_rows = [](Estimate x) {
    const Array squared_norms = sum_each_row(x.value.square()) + 0x1p-100;
    x.squared_error += (1.02 * 0x1p-30 * squared_norms).replicate(1, x.columns());
    return x;
  };
  return product(round_rows(a), transposed(round_rows(transposed(b))));
}

Estimate int8_product(const Estimate& a, const Estimate& b) {
  const auto round_rows = [](Estimate x) {
    if (x.value.size() == 0) return x;
    const Array largest = x.value.abs().rowwise().maxCoeff().max(0x1p-51);
    x.squared_error += (largest / 89).square().replicate(1, x.columns());
    return x;
  };
  return product(round_rows(a), transposed(round_rows(transposed(b))));
}

Estimate row_sums(const Estimate& x) {
  return summed(sum_each_row(x.value), sum_each_row(x.squared_error), sum_each_row(x.value.square()),
                static_cast<double>(x.columns()));
}

Estimate row_means(const Estimate& x) { return row_sums(x) / static_cast<double>(x.columns()); }

Estimate row_log_sum_exp(const Estimate& x) {
  const Estimate largest(Array(x.value.rowwise().maxCoeff()));
  return largest + log(row_sums(exp(x - largest)));
}

Estimate add_rows(const Estimate& start, const Estimate& x) {
  Estimate all = Estimate::zeros(x.rows() + 1, x.columns());
  all.value << start.value, x.value;
  all.squared_error << start.squared_error, x.squared_error;
  return transposed(row_sums(transposed(all)));
}

}  // namespace kronika::reference
