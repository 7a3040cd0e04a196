#include "nn/batch.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "base/arithmetic.h"
#include "base/error.h"

namespace kronika::nn {
namespace {

int64_t capacity(int64_t count) {
  const auto octave = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(count)));
  return round_up(std::max<int64_t>(count, 1), std::max<int64_t>(16, octave / 64));
}

int64_t aligned(int64_t count) { return round_up(count, kAlignmentBytes / size_of(DType::int32)); }

int longest(const std::vector<int32_t>& offsets) {
  int length = 0;
  for (size_t i = 1; i < offsets.size(); ++i) length = std::max(length, offsets[i] - offsets[i - 1]);
  return length;
}

void fill(const Tensor& target, const std::vector<int32_t>& values, int32_t filler) {
  const auto elements = target.span<int32_t>();
  std::fill(std::ranges::copy(values, elements.begin()).out, elements.end(), filler);
}

/// A counting sort of the rows by id.
void fill_order(const Ids& lookup) {
  const auto ids = lookup.ids.span<int32_t>();
  const auto order = lookup.order.span<int32_t>();
  std::vector<int32_t> next(std::ranges::max(ids) + 2);
  for (const int32_t id : ids) ++next[id + 1];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), 0);
  for (int32_t row = 0; const int32_t id : ids) order[next[id + 1]++] = row++;
}

}  // namespace

BatchShape BatchShape::holding(BatchShape counts) {
  return {.sequences = counts.sequences,
          .rows = capacity(counts.rows),
          .selected_rows = capacity(counts.selected_rows),
          .max_length = static_cast<int>(capacity(counts.max_length)),
          .max_selected = static_cast<int>(capacity(counts.max_selected)),
          .target_width = counts.target_width};
}

int64_t Inputs::buffer_count(const BatchShape& shape) {
  return 3 * aligned(shape.sequences + 1) + 7 * aligned(shape.rows) + 2 * aligned(shape.selected_rows) +
         aligned(shape.selected_rows * shape.target_width);
}

Inputs::Inputs(const Tensor& buffer, const BatchShape& shape) {
  auto take = [whole = buffer.view({buffer_count(shape)}), used = int64_t{0}](int64_t count) mutable {
    return whole.slice_rows(std::exchange(used, used + aligned(count)), count);
  };
  all = {{take(shape.sequences + 1), shape.max_length}, take(shape.rows)};
  for (Ids& lookup : lookups) lookup = {take(shape.rows), take(shape.rows)};
  selected = {{take(shape.sequences + 1), shape.max_selected}, take(shape.selected_rows)};
  selected_indices = take(shape.selected_rows);
  targets = take(shape.selected_rows * shape.target_width);
  sequence_targets = take(shape.sequences);
}

void Batch::clear() {
  for (auto* rows : {&words_, &positions_, &types_, &sequence_targets_, &seeds_, &selected_, &targets_}) rows->clear();
  target_count_ = 0;
  offsets_.resize(1);
  selected_offsets_.resize(1);
}

void Batch::add(std::span<const int32_t> ids, Random noise) {
  words_.insert(words_.end(), ids.begin(), ids.end());
  types_.resize(words_.size());
  sequence_targets_.push_back(-1);
  for (int position = 0; position < std::ssize(ids); ++position) {
    positions_.push_back(first_position_ + position);
    seeds_.push_back(static_cast<int32_t>(noise.at(position).bits()));
  }
  offsets_.push_back(static_cast<int32_t>(words_.size()));
  selected_offsets_.push_back(selected_offsets_.back());
}

void Batch::select(int position, std::span<const int32_t> targets) {
  const int32_t row = offsets_.at(offsets_.size() - 2) + position;
  require(position >= 0 && row < offsets_.back() && (selected_.empty() || row > selected_.back()),
          "position {} is outside its sequence or out of order", position);
  selected_.push_back(row);
  targets_.insert(targets_.end(), targets.begin(), targets.end());
  target_count_ += targets.front() != -1 ? 1 : 0;
  ++selected_offsets_.back();
}

void Batch::make_pair(int second_start, int32_t target) {
  const int32_t row = offsets_.at(offsets_.size() - 2) + second_start;
  require(second_start >= 0 && row <= offsets_.back(), "position {} is outside its sequence", second_start);
  std::fill(types_.begin() + row, types_.end(), 1);
  sequence_targets_.back() = target;
}

BatchShape Batch::shape() const {
  return BatchShape::holding({.sequences = std::ssize(offsets_) - 1,
                              .rows = token_count(),
                              .selected_rows = std::ssize(selected_),
                              .max_length = longest(offsets_),
                              .max_selected = longest(selected_offsets_),
                              .target_width = selected_.empty() ? 1 : std::ssize(targets_) / std::ssize(selected_)});
}

void Batch::pack(const Tensor& buffer) const {
  const Inputs inputs(buffer, shape());
  fill(inputs.all.sequences.offsets, offsets_, offsets_.back());
  fill(inputs.all.seeds, seeds_, 0);
  fill(inputs.lookups[0].ids, words_, -1);
  fill(inputs.lookups[1].ids, positions_, -1);
  fill(inputs.lookups[2].ids, types_, -1);
  for (const Ids& lookup : inputs.lookups) fill_order(lookup);

  std::vector<int32_t> selected_seeds;
  selected_seeds.reserve(selected_.size());
  for (const int32_t row : selected_) selected_seeds.push_back(seeds_[row]);
  fill(inputs.selected.sequences.offsets, selected_offsets_, selected_offsets_.back());
  fill(inputs.selected.seeds, selected_seeds, 0);
  fill(inputs.selected_indices, selected_, -1);
  fill(inputs.targets, targets_, -1);
  fill(inputs.sequence_targets, sequence_targets_, -1);
}

Inputs Batch::upload(Stream& stream) const {
  const Tensor packed = Tensor::host(DType::int32, {Inputs::buffer_count(shape())});
  pack(packed);
  return {stream.upload(packed), shape()};
}

}  // namespace kronika::nn
