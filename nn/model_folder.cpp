#include "nn/model_folder.h"

#include "base/checksum.h"
#include "base/error.h"
#include "base/log.h"
#include "tensor/safetensors.h"
#include "tensor/values.h"

namespace kronika::nn {
namespace {

constexpr const char* kConfigFile = "config.json";
constexpr const char* kWeightsFile = "model.safetensors";

/// Older files call a norm's parameters gamma and beta, and a bare encoder's have no prefix.
std::string current_name(std::string name, const Config& config) {
  if (name.ends_with(".gamma")) name.replace(name.rfind('.'), std::string::npos, ".weight");
  if (name.ends_with(".beta")) name.replace(name.rfind('.'), std::string::npos, ".bias");
  const bool bare = name.starts_with("embeddings.") || name.starts_with("encoder.");
  return bare ? config.weight_prefix() + name : name;
}

}  // namespace

Config read_model_config(const Path& folder) {
  require(std::filesystem::is_directory(folder), "{}: no such model folder", folder.string());
  require(std::filesystem::exists(folder / kConfigFile) || !std::filesystem::exists(folder / "model"),
          "{}: this is a run folder; its model is {}", folder.string(), (folder / "model").string());
  return Config::read(folder / kConfigFile);
}

void check_vocabulary(const Path& folder, const Config& config, int token_count) {
  require(token_count <= config.vocab_size, "{}: the tokenizer has {} ids, but the model only {}", folder.string(),
          token_count, config.vocab_size);
}

Tensor read_weights(const Path& folder, const Config& config, const Parameters& parameters,
                    std::optional<Random> new_head) {
  const std::string file = folder / kWeightsFile;
  std::map<std::string, Tensor> stored;
  for (auto& [name, tensor] : read_safetensors(file).tensors) stored[current_name(name, config)] = std::move(tensor);

  Tensor values = parameters.first_values(
      new_head.value_or(Random(0)), static_cast<float>(config.initial_deviation), [&](const std::string& name) {
        if (stored.contains(name)) return false;
        require(new_head && !name.starts_with(config.weight_prefix()), "{}: the weight {} is missing", file, name);
        log_info("{} has no {}, which starts afresh", file, name);
        return true;
      });
  for (const auto& [name, target] : parameters.by_name(values)) {
    const auto source = stored.find(name);
    if (source == stored.end()) continue;
    require(source->second.shape() == target.shape(), "{}: {} has the shape {}, but {} gives it {}", file, name,
            source->second.shape().text(), kConfigFile, target.shape().text());
    widen_to_fp32(source->second, target.span<float>());
    require(all_finite(target), "{}: {} holds infinite or NaN values", file, name);
  }
  return values;
}

std::string weights_fingerprint(const Path& folder) {
  return Checksum().add(MappedFile(folder / kWeightsFile).bytes()).hex();
}

void write_model(const Path& folder, const Config& config, std::string_view class_suffix,
                 std::map<std::string, Tensor> weights) {
  for (const auto& [name, tensor] : weights)
    require(all_finite(tensor), "{} is not finite, so no model is saved", name);
  config.write(folder / kConfigFile, class_suffix);
  File file = File::create(folder / kWeightsFile);
  write_safetensors({.tensors = std::move(weights), .metadata = {{"format", "pt"}}}, file);
  file.sync();
}

}  // namespace kronika::nn
