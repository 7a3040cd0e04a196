#include "tests/reference/crf.h"

#include <vector>

namespace kronika::reference {
namespace {

Estimate part_of(const Estimate& x, int64_t row, int64_t column, int64_t columns) {
  return {x.value.block(row, column, 1, columns), x.squared_error.block(row, column, 1, columns)};
}

Estimate row_of(const Estimate& x, int64_t row) { return part_of(x, row, 0, x.columns()); }

void put_row(const Estimate& source, Estimate& target, int64_t row) {
  target.value.row(row) = source.value;
  target.squared_error.row(row) = source.squared_error;
}

/// Subtracting any number from a row of scores changes no probability, so this one counts as exact.
Estimate shift_of(const Estimate& scores) { return Estimate(Array(Array::Constant(1, 1, scores.value.maxCoeff()))); }

/// For each row and class, the shifted log of the sum over the paths that arrive there, before its own emission.
/// `steps` is [class arrived at, class left].
Estimate walk(const Estimate& emissions, const Estimate& steps, Estimate arriving, int64_t row, int64_t direction) {
  Estimate all = Estimate::zeros(emissions.rows(), emissions.columns());
  for (; row >= 0 && row < emissions.rows(); row += direction) {
    put_row(arriving, all, row);
    const Estimate leaving = arriving + row_of(emissions, row);
    arriving = transposed(row_log_sum_exp(steps + leaving)) - shift_of(leaving);
  }
  return all;
}

}  // namespace

CrfOutcome differentiate_crf(const Estimate& emissions, const CrfScores& scores, std::span<const int32_t> targets) {
  const int64_t last = emissions.rows() - 1;
  const int64_t classes = emissions.columns();
  const Estimate leaving = walk(emissions, transposed(scores.transitions), scores.start, 0, 1) + emissions;
  const Estimate future = walk(emissions, scores.transitions, scores.end, last, -1);
  const Estimate log_sums = row_log_sum_exp(leaving + future);
  const Estimate onward = future + emissions - log_sums;

  Estimate one_hot = Estimate::zeros(emissions.rows(), classes);
  Estimate expected_steps = Estimate::zeros(classes, classes);
  Estimate taken_steps = expected_steps;
  Estimate losses = Estimate::zeros(emissions.rows(), 1);
  for (int64_t row = 0; row <= last; ++row) {
    const int32_t target = targets[row];
    one_hot.value(row, target) = 1;
    Estimate score =
        row == 0 ? part_of(scores.start, 0, target, 1) : part_of(scores.transitions, targets[row - 1], target, 1);
    // The shifts add up to the log of the sum over all paths, and each has the error of a sum over its row.
    Estimate shift = row_of(log_sums, row);
    if (row == last) {
      score = score + part_of(scores.end, 0, target, 1);
    } else {
      const Estimate here = row_of(leaving, row);
      expected_steps =
          expected_steps + exp(transposed(here - shift_of(here)) + scores.transitions + row_of(onward, row + 1));
      taken_steps.value(target, targets[row + 1]) += 1;
      taken_steps = rounded(taken_steps, DType::fp32);
      shift.value = shift_of(here).value;
    }
    put_row(shift - part_of(emissions, row, target, 1) - score, losses, row);
  }
  const Estimate gradient = exp(leaving + future - log_sums) - one_hot;
  return {row_sums(transposed(losses)),
          gradient,
          {expected_steps - taken_steps, row_of(gradient, 0), row_of(gradient, last)}};
}

}  // namespace kronika::reference
