#pragma once

#include "nn/operations.h"

/// The differentiable operations of the heads that label words. Those that are losses work as `linear_cross_entropy`.
namespace kronika::nn {

Variable drop(const Variable& x, const Dropout& dropout);

/// For each row and each width from 1 to the table's rows: the first half of the row's `edges`, the second half of
/// those of the span's last row, and the width's entry.
Variable span_sum(const Variable& edges, const Parameter& width_table);

struct CrfParameters {
  Parameter transitions;  // [from, to]
  Parameter start;
  Parameter end;
};

/// fp32 [rows]: each sequence's negative log-likelihood, in its first row. The emissions are used up.
Tensor crf_loss(const Unbiased& emissions, const CrfParameters& crf, int classes, const Sequences& sequences,
                const Tensor& targets);

/// fp32 [rows]: the logistic loss over `classes` labels, of which a row's targets list the true ones as
/// kernels::BinaryCrossEntropy says. The logits are used up.
Tensor binary_cross_entropy(const Unbiased& logits, int classes, const Tensor& targets);

}  // namespace kronika::nn
