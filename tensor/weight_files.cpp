#include "tensor/weight_files.h"

#include <set>

#include "base/json.h"
#include "tensor/pytorch_file.h"
#include "tensor/safetensors.h"

namespace kronika {

Path find_weight_file(const Path& folder) {
  for (const char* name : kWeightFiles) {
    if (std::filesystem::exists(folder / name)) return folder / name;
  }
  throw Error("{}: the folder has no weights: neither {} nor {}", folder.string(), kWeightFiles[0], kWeightFiles[2]);
}

std::vector<Path> list_shards(const Path& weight_file) {
  if (weight_file.extension() != ".json") return {weight_file};
  return read_json(weight_file, [&weight_file](const Json& index) {
    std::set<Path> shards;
    for (const Json& entry : index.at("weight_map")) {
      const auto name = entry.get<std::string>();
      const bool plain = !name.empty() && name[0] != '.' && name.find_first_of("/\0", 0, 2) == std::string::npos;
      require(plain, "{}: the shard {:?} is not a file beside the index", weight_file.string(), name);
      shards.insert(weight_file.parent_path() / name);
    }
    return std::vector(shards.begin(), shards.end());
  });
}

TensorFile read_weight_file(const Path& weight_file) {
  TensorFile all;
  for (const Path& shard : list_shards(weight_file)) {
    const auto file = FileBytes::map(shard);
    const std::string_view text(reinterpret_cast<const char*>(file.bytes.data()), file.bytes.size());
    require(!text.starts_with("version https://git-lfs"), "{}: this is only a Git LFS pointer; run `git lfs pull`",
            file.name);
    TensorFile part = shard.extension() == ".safetensors" ? parse_safetensors(file) : parse_pytorch_file(file);
    all.tensors.merge(part.tensors);
    all.skipped.merge(part.skipped);
  }
  return all;
}

}  // namespace kronika
