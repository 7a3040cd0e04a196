#pragma once

#include <vector>

#include "tensor/tensor_file.h"

/// The files in which a Hugging Face folder keeps its weights.
namespace kronika {

/// The preferred one first. Each is the weights, or the index of their shards.
constexpr std::array<const char*, 4> kWeightFiles{"model.safetensors", "model.safetensors.index.json",
                                                  "pytorch_model.bin", "pytorch_model.bin.index.json"};

/// The first of `kWeightFiles` that the folder has.
Path find_weight_file(const Path& folder);
/// The files that an index lists, which all lie beside it; or `weight_file` itself, if it is no index.
std::vector<Path> list_shards(const Path& weight_file);
/// The tensors of all shards.
TensorFile read_weight_file(const Path& weight_file);

}  // namespace kronika
