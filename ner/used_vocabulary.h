#pragma once

#include <span>
#include <vector>

#include "tensor/tensor.h"

namespace kronika::ner {

/// Fine-tuning looks up a small part of a large vocabulary, and the other rows of the embeddings, most of XLM-R's
/// weights, get no gradient: AdamW only decays them. So the model is trained with a table of the used rows alone. One
/// more row, of ones, is never looked up, and so ends as the factor by which all unused rows have decayed.
class UsedVocabulary {
 public:
  /// The ids below `kept` stay as they are.
  UsedVocabulary(int vocab_size, int kept);

  /// The id's row in the small table, which it gets now if it has none.
  int32_t row_of(int32_t id);
  int rows() const { return static_cast<int>(ids_.size()) + 1; }

  /// Fills the small table from the whole one.
  void shrink(const Tensor& whole, const Tensor& small) const;
  /// Brings the whole table, as it was before training, up to date.
  void expand(const Tensor& small, const Tensor& whole) const;

 private:
  std::vector<int32_t> rows_;  // by id; -1 if unused
  std::vector<int32_t> ids_;   // by row
};

}  // namespace kronika::ner
