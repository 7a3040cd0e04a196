#pragma once

#include <map>
#include <string>

#include "base/files.h"
#include "tensor/tensor.h"

namespace kronika {

/// The content of a file of tensors. Those that were read are contiguous, read-only views of it, and may be unaligned.
struct TensorFile {
  std::map<std::string, Tensor> tensors;
  std::map<std::string, std::string> metadata;
  std::map<std::string, std::string> skipped;  // tensors that no Tensor can hold, each with its type
};

/// A file in memory, which lives as long as a view of it does.
struct FileBytes {
  static FileBytes map(const Path& path) {
    const auto file = std::make_shared<MappedFile>(path);
    return {file, file->bytes(), path};
  }
  /// A host tensor whose first element is at `start`.
  Tensor view(const std::byte* start, DType dtype, const Shape& shape) const {
    return {std::shared_ptr<void>(owner, const_cast<std::byte*>(start)), dtype, shape, Device::cpu};
  }

  std::shared_ptr<void> owner;
  std::span<const std::byte> bytes;
  std::string name;
};

/// The product of sizes from a file: NaN if one is absurd, and exact wherever a file could hold that many.
double claimed_count(std::span<const int64_t> sizes);

}  // namespace kronika
