#include "tensor/tensor.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/units.h"

namespace kronika {
namespace {

int64_t product(std::span<const int64_t> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies());
}

}  // namespace

Shape::Shape(std::span<const int64_t> sizes) : rank_(static_cast<int>(sizes.size())) {
  require(sizes.size() <= kMaxRank, "a tensor has at most {} axes, not {}", kMaxRank, sizes.size());
  std::ranges::copy(sizes, sizes_.begin());
}

int64_t Shape::count() const { return product(sizes()); }
std::string Shape::text() const { return fmt::format("[{}]", fmt::join(sizes(), ", ")); }

Tensor::Tensor(std::shared_ptr<void> memory, DType dtype, const Shape& shape, Device device)
    : data_(std::move(memory)),
      shape_(shape),
      columns_(product(shape.sizes().subspan(std::min(shape.rank(), 1)))),
      stride_(columns_),
      dtype_(dtype),
      device_(device) {}

Tensor Tensor::host(DType dtype, const Shape& shape) {
  return {allocate_host(shape.count() * size_of(dtype)), dtype, shape, Device::cpu};
}

std::span<std::byte> Tensor::bytes() const {
  require(device_ == Device::cpu && contiguous(), "the host can only read a contiguous tensor in its own memory");
  return {data<std::byte>(), static_cast<size_t>(size_bytes())};
}

Tensor Tensor::advanced(int64_t elements, const Shape& shape) const {
  return {std::shared_ptr<void>(data_, data<std::byte>() + elements * size_of(dtype_)), dtype_, shape, device_};
}

Tensor Tensor::slice_rows(int64_t first, int64_t count) const {
  require(shape_.rank() > 0 && first >= 0 && count >= 0 && first + count <= rows(), "no rows {} to {} among {}", first,
          first + count, rows());
  std::array<int64_t, Shape::kMaxRank> sizes{};
  std::ranges::copy(shape_.sizes(), sizes.begin());
  sizes[0] = count;
  Tensor slice = advanced(first * stride_, Shape(std::span(sizes).first(shape_.rank())));
  slice.stride_ = stride_;
  return slice;
}

Tensor Tensor::slice_columns(int64_t first, int64_t count) const {
  require(shape_.rank() == 2 && first >= 0 && count >= 0 && first + count <= columns_, "no columns {} to {} among {}",
          first, first + count, columns_);
  Tensor slice = advanced(first, {rows(), count});
  slice.stride_ = stride_;
  return slice;
}

Tensor Tensor::view(const Shape& shape) const {
  if (!contiguous() || shape.count() > count()) throw Error("{} cannot be viewed as {}", text(), shape.text());
  return advanced(0, shape);
}

std::string Tensor::text() const { return *this ? fmt::format("{} {}", name_of(dtype_), shape_.text()) : "nothing"; }

std::shared_ptr<void> allocate_host(int64_t bytes) {
  constexpr int64_t kHugePageBytes = 2 << 20;
  const auto size = static_cast<size_t>(round_up(std::max<int64_t>(bytes, 1), kAlignmentBytes));
  if (bytes < kHugePageBytes) {
    void* memory = std::aligned_alloc(kAlignmentBytes, size);
    if (memory == nullptr) throw std::bad_alloc();
    return {std::memset(memory, 0, size), std::free};
  }
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(memory != MAP_FAILED, "out of memory: cannot allocate {}", format_bytes(static_cast<double>(bytes)));
  madvise(memory, size, MADV_HUGEPAGE);
  return {memory, [size](void* start) { munmap(start, size); }};
}

}  // namespace kronika
