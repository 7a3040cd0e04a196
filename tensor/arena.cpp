#include "tensor/arena.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace kronika {

void Arena::reserve(int64_t bytes) {
  bytes = round_up(bytes, kAlignmentBytes);
  const Place place = reserved_bytes_ + kAlignmentBytes * std::ssize(blocks_);
  blocks_[place] = measures_only() ? allocate_host(1) : stream_->allocate_bytes(bytes);
  free_bytes_[place] = bytes;
  reserved_bytes_ += bytes;
}

Tensor Arena::allocate(DType dtype, const Shape& shape) {
  const int64_t bytes = round_up(std::max<int64_t>(shape.count() * size_of(dtype), 1), kAlignmentBytes);
  const auto first_fit = [&] {
    return std::ranges::find_if(free_bytes_, [&](auto gap) { return gap.second >= bytes; });
  };
  auto gap = first_fit();
  if (gap == free_bytes_.end()) {
    constexpr int64_t kBoundless = int64_t{1} << 60;
    reserve(measures_only() ? kBoundless : std::max(bytes, reserved_bytes_ / 8));
    gap = first_fit();
  }
  const auto [place, room] = *gap;
  free_bytes_.erase(gap);
  if (room > bytes) free_bytes_[place + bytes] = room - bytes;
  peak_bytes_ = std::max(peak_bytes_, place + bytes);

  const auto& [block_place, block] = *std::prev(blocks_.upper_bound(place));
  std::byte* address = static_cast<std::byte*>(block.get()) + (measures_only() ? 0 : place - block_place);
  return {std::shared_ptr<void>(address, [this, start = place, bytes](void*) { release(start, bytes); }), dtype, shape,
          device_};
}

void Arena::release(Place place, int64_t bytes) {
  if (const auto next = free_bytes_.find(place + bytes); next != free_bytes_.end()) {
    bytes += next->second;
    free_bytes_.erase(next);
  }
  const auto after = free_bytes_.lower_bound(place);
  if (after != free_bytes_.begin() && std::prev(after)->first + std::prev(after)->second == place) {
    std::prev(after)->second += bytes;
  } else {
    free_bytes_[place] = bytes;
  }
}

}  // namespace kronika
