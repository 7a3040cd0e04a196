#include "ner/used_vocabulary.h"

#include <algorithm>

namespace kronika::ner {
namespace {

std::span<float> row(const Tensor& table, int64_t index) { return table.slice_rows(index, 1).span<float>(); }

}  // namespace

UsedVocabulary::UsedVocabulary(int vocab_size, int kept) : rows_(vocab_size, -1) {
  for (int32_t id = 0; id < kept; ++id) row_of(id);
}

int32_t UsedVocabulary::row_of(int32_t id) {
  if (rows_.at(id) < 0) {
    rows_[id] = static_cast<int32_t>(ids_.size());
    ids_.push_back(id);
  }
  return rows_[id];
}

void UsedVocabulary::shrink(const Tensor& whole, const Tensor& small) const {
  for (const int32_t id : ids_) std::ranges::copy(row(whole, id), row(small, rows_[id]).begin());
  std::ranges::fill(row(small, rows() - 1), 1.0F);
}

void UsedVocabulary::expand(const Tensor& small, const Tensor& whole) const {
  const float decay = row(small, rows() - 1).front();
  for (float& weight : whole.span<float>()) weight *= decay;
  for (const int32_t id : ids_) std::ranges::copy(row(small, rows_[id]), row(whole, id).begin());
}

}  // namespace kronika::ner
