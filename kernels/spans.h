#pragma once

#include "kernels/context.h"

namespace kronika::kernels {

/// What each span of up to `widths` rows starts from, given what its first and last rows offer:
///
///     output[row x widths + w] = edges[row, :columns] + edges[row + w, columns:] + width_table[w]
///
/// A last row past the end adds nothing. Spans that leave their sequence are computed too; the loss ignores them.
struct SpanSum {
  Tensor edges;        // activations [rows, 2 x columns]
  Tensor width_table;  // fp32 [widths, columns]
  Tensor output;       // activations [rows x widths, columns]
};
KRONIKA_OPERATION(SpanSum)

/// Overwrites the edges' gradient. That of the table is the ColumnSum of output_gradient as [rows, widths x columns].
struct SpanSumBackward {
  Tensor output_gradient;
  int64_t widths = 0;
  Tensor edges_gradient;
};
KRONIKA_OPERATION(SpanSumBackward)

}  // namespace kronika::kernels
