#pragma once

#include "tensor/tensor_file.h"

namespace kronika {

TensorFile parse_safetensors(const FileBytes& file);
inline TensorFile read_safetensors(const Path& path) { return parse_safetensors(FileBytes::map(path)); }
void write_safetensors(const TensorFile& content, File& file);

}  // namespace kronika
