#include "tests/reference/snapshot.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/arithmetic.h"
#include "base/error.h"

namespace kronika::reference {
namespace {

double read_element(const std::byte* row, DType dtype, int64_t column) {
  switch (dtype) {
    case DType::bf16:
      return static_cast<float>(reinterpret_cast<const BFloat16*>(row)[column]);
    case DType::fp32:
      return reinterpret_cast<const float*>(row)[column];
    case DType::fp64:
      return reinterpret_cast<const double*>(row)[column];
    case DType::int32:
      return reinterpret_cast<const int32_t*>(row)[column];
    default:
      throw Error("no operation takes {}", name_of(dtype));
  }
}

int64_t address_of(const Tensor& tensor) { return reinterpret_cast<intptr_t>(tensor.data()); }
int64_t stride_bytes(const Tensor& tensor) { return tensor.stride() * size_of(tensor.dtype()); }

}  // namespace

Snapshot::Snapshot(Stream& stream, std::span<const Tensor> blocks) {
  for (const Tensor& block : blocks) {
    blocks_.push_back({block, Tensor::host(block.dtype(), block.shape())});
    stream.copy(block, blocks_.back().copy);
  }
  stream.synchronize();
}

Snapshot::Rows Snapshot::find(const Tensor& tensor) const {
  if (tensor.count() == 0) return {.count = tensor.rows()};
  const int64_t stride = stride_bytes(tensor);
  for (const Block& block : blocks_) {
    const int64_t start = address_of(tensor) - address_of(block.original);
    const int64_t last = start + (tensor.rows() - 1) * stride;
    if (last < 0 || last >= block.original.size_bytes()) continue;
    const int64_t left_out = start < 0 ? ceil_div(-start, stride) : 0;
    return {block.copy.data<std::byte>() + (start + left_out * stride), tensor.rows() - left_out};
  }
  return {};
}

Array Snapshot::values(const Tensor& tensor) const {
  const Rows rows = find(tensor);
  const int64_t stride = stride_bytes(tensor);
  Array result(rows.count, tensor.columns());
  for (int64_t row = 0; row < rows.count; ++row) {
    for (int64_t column = 0; column < tensor.columns(); ++column) {
      result(row, column) = read_element(rows.first + row * stride, tensor.dtype(), column);
    }
  }
  return result;
}

Estimate Snapshot::operator[](const Tensor& tensor) const {
  Estimate result(values(tensor));
  for (const auto& [other, estimate] : assumed_) {
    const int64_t shift = (address_of(other) - address_of(tensor)) / size_of(tensor.dtype());
    const int64_t first = std::max<int64_t>(shift, 0);
    const int64_t count = std::min(tensor.columns(), shift + other.columns()) - first;
    if (count <= 0) continue;
    result.value.middleCols(first, count) = estimate.value.middleCols(first - shift, count);
    result.squared_error.middleCols(first, count) = estimate.squared_error.middleCols(first - shift, count);
  }
  return result;
}

std::vector<int32_t> Snapshot::integers(const Tensor& vector) const {
  const Rows rows = find(vector);
  const auto* first = reinterpret_cast<const int32_t*>(rows.first);
  return {first, first + rows.count};
}

void Snapshot::restore(Stream& stream) const {
  for (const Block& block : blocks_) stream.copy(block.copy, block.original);
  stream.synchronize();
}

void Snapshot::forget(const Tensor& tensor) {
  if (tensor.count() == 0) return;
  const Rows rows = find(tensor);
  const int64_t stride = stride_bytes(tensor);
  const int64_t row_bytes = tensor.columns() * size_of(tensor.dtype());
  for (int64_t row = 0; row < rows.count; ++row) std::memset(rows.first + row * stride, 0, row_bytes);
}

std::optional<std::string> Snapshot::difference(const Snapshot& other) const {
  for (size_t index = 0; index < blocks_.size(); ++index) {
    const std::span mine = blocks_[index].copy.bytes();
    const std::span theirs = other.blocks_[index].copy.bytes();
    if (std::memcmp(mine.data(), theirs.data(), mine.size()) == 0) continue;
    return fmt::format("byte {} of {} in block {}", std::ranges::mismatch(mine, theirs).in1 - mine.begin(), mine.size(),
                       index);
  }
  return std::nullopt;
}

}  // namespace kronika::reference
