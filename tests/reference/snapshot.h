#pragma once

#include <optional>
#include <vector>

#include "tensor/stream.h"
#include "tests/reference/estimate.h"

namespace kronika::reference {

/// A copy of some blocks of a device's memory, through which the host reads the device's tensors. Rows that lie in
/// no block are left out, so that a test can look at the end of a huge tensor alone.
class Snapshot {
 public:
  Snapshot(Stream& stream, std::span<const Tensor> blocks);

  Array values(const Tensor& tensor) const;
  Estimate operator[](const Tensor& tensor) const;
  /// A vector, as one row.
  Estimate row(const Tensor& vector) const { return transposed((*this)[vector]); }
  std::vector<int32_t> integers(const Tensor& vector) const;

  /// From now on, `operator[]` gives this for the tensor, and for other columns of the same rows where they overlap.
  void assume(const Tensor& tensor, Estimate estimate) { assumed_.emplace_back(tensor, std::move(estimate)); }

  /// Copies the blocks back to the device.
  void restore(Stream& stream) const;
  /// Zeroes a tensor in the copy, which takes it out of comparisons.
  void forget(const Tensor& tensor);
  /// Says where two snapshots of the same blocks first differ.
  std::optional<std::string> difference(const Snapshot& other) const;

 private:
  struct Block {
    Tensor original;
    Tensor copy;
  };
  struct Rows {
    std::byte* first = nullptr;
    int64_t count = 0;
  };
  Rows find(const Tensor& tensor) const;

  std::vector<Block> blocks_;
  std::vector<std::pair<Tensor, Estimate>> assumed_;
};

}  // namespace kronika::reference
