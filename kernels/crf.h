#pragma once

#include "kernels/attention.h"
#include "kernels/context.h"

namespace kronika::kernels {

constexpr int kMaxCrfClasses = 256;

/// The negative log-likelihood of each sequence's targets under a linear-chain CRF, and its gradients. A path scores
///
///     start[y_0] + sum of (emissions[t, y_t] + bias[y_t]) + sum of transitions[y_(t-1), y_t] + end[y_last]
///
/// Columns from `classes` on are padding, which stays out of every sum and gets zero gradients. A sequence may be
/// empty.
struct Crf {
  Tensor emissions;    // activations [rows, columns <= kMaxCrfClasses]; replaced by their gradient, 0 in filler rows
  Tensor bias;         // fp32 [columns]
  Tensor transitions;  // fp32 [columns, columns]
  Tensor start;        // fp32 [columns]
  Tensor end;          // fp32 [columns]
  int classes = 0;
  Sequences sequences;
  Tensor targets;  // int32 [rows]: a class in every row of a sequence
  Tensor scratch;  // fp32 [rows, 2 x columns]; any content before and after
  Tensor losses;   // fp32 [rows]: a sequence's loss in its first row, and 0 in all others
  // Added to:
  Tensor transitions_gradient;
  Tensor start_gradient;
  Tensor end_gradient;
};
KRONIKA_OPERATION(Crf)

}  // namespace kronika::kernels
