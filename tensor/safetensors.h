#pragma once

#include <map>
#include <string>

#include "base/files.h"
#include "tensor/tensor.h"

namespace kronika {

/// The content of a safetensors file: contiguous host tensors by name, and texts by key.
struct TensorFile {
  std::map<std::string, Tensor> tensors;
  std::map<std::string, std::string> metadata;
};

/// The tensors are read-only views of the mapped file, and need not be aligned.
TensorFile read_safetensors(const Path& path);
void write_safetensors(const TensorFile& content, File& file);

}  // namespace kronika
