#pragma once

#include <compare>
#include <span>
#include <vector>

#include "base/random.h"
#include "kernels/attention.h"

namespace kronika::nn {

/// The room that a batch takes on a device. Counts round up by at most 1/64 or 16 rows, so that few shapes occur and
/// their plans and graphs are reused.
struct BatchShape {
  int64_t sequences = 0;
  int64_t rows = 0;
  int64_t selected_rows = 0;
  int max_length = 0;
  int max_selected = 0;      // in one sequence
  int64_t target_width = 1;  // targets of a selected row

  /// The shape for these true counts.
  static BatchShape holding(BatchShape counts);
  auto operator<=>(const BatchShape&) const = default;
};

/// Rows that belong to sequences, each with the seed of its dropout.
struct Rows {
  kernels::Sequences sequences;
  Tensor seeds;
};

/// What each row looks up in one table, and the rows sorted by that.
struct Ids {
  Tensor ids;
  Tensor order;
};

/// A batch as views of one int32 buffer, which a single copy takes to the device.
struct Inputs {
  static int64_t buffer_count(const BatchShape& shape);
  Inputs(const Tensor& buffer, const BatchShape& shape);

  Rows all;
  std::array<Ids, 3> lookups;  // words, positions and token types
  Rows selected;               // the rows whose outputs are needed
  Tensor selected_indices;     // their places among all rows
  Tensor targets;              // their classes, or -1; `target_width` for each
  Tensor sequence_targets;     // a class for each sequence, or -1
};

/// Sequences gathered on the host, one after another and without padding.
class Batch {
 public:
  /// `first_position` is the model's position id of a sequence's first token.
  explicit Batch(int first_position) : first_position_(first_position) {}

  void clear();
  /// `noise` decides the sequence's dropout.
  void add(std::span<const int32_t> ids, Random noise);
  /// Asks for the output at a position of the last sequence. Positions must rise.
  void select(int position, int32_t target = -1) { select(position, {&target, 1}); }
  /// With as many targets as every other row has. It counts as a target unless the first is -1.
  void select(int position, std::span<const int32_t> targets);
  /// Makes the last sequence a pair of segments with a class: from `second_start` on, its token type is 1.
  void make_pair(int second_start, int32_t target);

  int64_t token_count() const { return std::ssize(words_); }
  int64_t target_count() const { return target_count_; }
  BatchShape shape() const;
  /// Fills the start of a host buffer as `Inputs(buffer, shape())` reads it.
  void pack(const Tensor& buffer) const;
  /// In new memory of the device, for a batch that is used once.
  Inputs upload(Stream& stream) const;

 private:
  int first_position_;
  int64_t target_count_ = 0;
  std::vector<int32_t> words_;
  std::vector<int32_t> positions_;
  std::vector<int32_t> types_;
  std::vector<int32_t> sequence_targets_;
  std::vector<int32_t> seeds_;
  std::vector<int32_t> offsets_{0};
  std::vector<int32_t> selected_;
  std::vector<int32_t> targets_;
  std::vector<int32_t> selected_offsets_{0};
};

}  // namespace kronika::nn
