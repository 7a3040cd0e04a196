#include "kernels/spans.h"

#include "kernels/cpu/plain.h"

namespace kronika::kernels::cpu {
namespace {

constexpr int64_t kStripColumns = 256;

/// `target` = `start`, or zeros if that is null, plus the rows of `terms`. It is rounded once.
template <class Element>
void add_up(const float* start, Matrix<Element> terms, Element* target) {
  for (int64_t first = 0; first < terms.columns; first += kStripColumns) {
    const int64_t count = std::min(kStripColumns, terms.columns - first);
    float sums[kStripColumns];
    for (int64_t column = 0; column < count; ++column) sums[column] = start ? start[first + column] : 0;
    for (int64_t row = 0; row < terms.rows; ++row) {
      for (int64_t column = 0; column < count; ++column) sums[column] += static_cast<float>(terms[row][first + column]);
    }
    for (int64_t column = 0; column < count; ++column) target[first + column] = Element(sums[column]);
  }
}

}  // namespace

void launch(Backend& backend, const SpanSum& operation) {
  const Matrix<float> table(operation.width_table);
  const int64_t columns = table.columns;
  with_matrix(operation.edges, [&]<class Element>(Matrix<Element> edges) {
    const Matrix<Element> output(operation.output);
    backend.for_rows(output.rows, columns, [&](int64_t first, int64_t last) {
      for (int64_t span = first; span < last; ++span) {
        const int64_t row = span / table.rows;
        const int64_t width = span % table.rows;
        const Matrix<Element> ends(edges[row], row + width < edges.rows ? 2 : 1, columns,
                                   width * edges.stride + columns);
        add_up(table[width], ends, output[span]);
      }
    });
  });
}

void launch(Backend& backend, const SpanSumBackward& operation) {
  const int64_t widths = operation.widths;
  with_matrix(operation.output_gradient, [&]<class Element>(Matrix<Element> spans) {
    const Matrix<Element> edges(operation.edges_gradient);
    backend.for_rows(edges.rows, widths * edges.columns, [&](int64_t first, int64_t last) {
      for (int64_t row = first; row < last; ++row) {
        add_up(nullptr, spans.slice_rows(row * widths, widths), edges[row]);
        // Each wider span that ends here starts one row earlier.
        const Matrix<Element> ending(spans[row * widths], std::min(widths, row + 1), spans.columns,
                                     (1 - widths) * spans.stride);
        add_up(nullptr, ending, edges[row] + spans.columns);
      }
    });
  });
}

}  // namespace kronika::kernels::cpu
