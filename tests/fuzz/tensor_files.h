#pragma once

#include "tensor/tensor_file.h"

namespace kronika::fuzz {

inline FileBytes bytes_of(std::string_view input) {
  return {.owner = std::make_shared<int>(), .bytes = std::as_bytes(std::span(input)), .name = "input"};
}

/// Reads the ends of each tensor, so that the sanitizer sees one that leaves the file.
inline void touch(const TensorFile& content) {
  for (const auto& [name, tensor] : content.tensors) {
    if (tensor.count() == 0) continue;
    [[maybe_unused]] const volatile std::byte ends = tensor.bytes().front() ^ tensor.bytes().back();
  }
}

}  // namespace kronika::fuzz
