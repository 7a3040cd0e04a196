#include "kernels/drop.h"

#include "kernels/cpu/plain.h"

namespace kronika::kernels::cpu {

void launch(Backend& backend, const Drop& operation) {
  const Dropout& dropout = operation.dropout;
  with_matrix(operation.input, [&]<class Element>(Matrix<Element> input) {
    const Matrix<Element> output(operation.output);
    backend.for_rows(input.rows, input.columns, [&](int64_t first, int64_t last) {
      const uint32_t threshold = dropout.threshold();
      const float factor = dropout.scale() * operation.factor;
      for (int64_t row = first; row < last; ++row) {
        const uint32_t seed = dropout.rate > 0 ? dropout.row_seeds.data<uint32_t>()[row] : 0;
        const uint32_t row_key = dropout_row_key(seed, dropout.site, 0);
        for (int column = 0; column < input.columns; ++column) {
          const bool kept = dropout_keeps(row_key, dropout_column_key(column), threshold);
          output[row][column] = Element(static_cast<float>(input[row][column]) * (kept ? factor : 0.0F));
        }
      }
    });
  });
}

}  // namespace kronika::kernels::cpu
