#pragma once

#include <map>
#include <vector>

#include "tensor/stream.h"

namespace kronika {

/// Hands out short-lived tensors from large blocks of a device's memory and takes them back when their last view
/// goes. Memory is reused at once, which is safe because one stream orders all work. The same sequence of requests
/// gets the same addresses, so a recorded graph stays valid. The arena must outlive its tensors.
class Arena {
 public:
  explicit Arena(Stream& stream) : stream_(&stream), device_(stream.device()) {}
  /// An arena without memory, whose tensors must not be touched. It measures `peak_bytes`.
  explicit Arena(Device device) : device_(device) {}
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  /// Adds a block. One is also added whenever a request finds no room.
  void reserve(int64_t bytes);
  Tensor allocate(DType dtype, const Shape& shape);

  bool measures_only() const { return stream_ == nullptr; }
  int64_t reserved_bytes() const { return reserved_bytes_; }
  /// The size that a single block would need, gaps included.
  int64_t peak_bytes() const { return peak_bytes_; }

 private:
  // Places count through all blocks in the order they were added, with a gap that keeps blocks from merging.
  using Place = int64_t;
  void release(Place place, int64_t bytes);

  Stream* stream_ = nullptr;
  Device device_;
  std::map<Place, std::shared_ptr<void>> blocks_;
  std::map<Place, int64_t> free_bytes_;
  int64_t reserved_bytes_ = 0;
  int64_t peak_bytes_ = 0;
};

}  // namespace kronika
