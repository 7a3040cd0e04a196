#pragma once

#include "kernels/context.h"

namespace kronika::kernels {

struct Lookup {
  Tensor table;  // fp32 [entries, columns]
  Tensor ids;    // int32 [rows]: an entry, or -1 for none, as in filler rows
};

/// output[row] = the sum of the three entries that the row names.
struct Embedding {
  std::array<Lookup, 3> lookups;  // words, positions and token types
  Tensor output;                  // activations [rows, columns]
};
KRONIKA_OPERATION(Embedding)

/// table_gradient[ids[row]] += output_gradient[row], for one table. One id may have most or all of the rows.
struct EmbeddingBackward {
  Tensor output_gradient;
  Tensor ids;
  Tensor order;           // int32 [rows]: every row once, sorted by id and then by row, those with id -1 first
  Tensor table_gradient;  // fp32 [entries, columns]
};
KRONIKA_OPERATION(EmbeddingBackward)

}  // namespace kronika::kernels
