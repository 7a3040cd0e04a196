#include "nn/model_folder.h"

#include "base/checksum.h"
#include "base/json.h"
#include "base/log.h"
#include "tensor/safetensors.h"
#include "tensor/values.h"
#include "tensor/weight_files.h"

namespace kronika::nn {
namespace {

constexpr const char* kConfigFile = "config.json";

/// Older files call a norm's parameters gamma and beta, and a bare encoder's have no prefix.
std::string current_name(std::string name, const Config& config) {
  if (name.ends_with(".gamma")) name.replace(name.rfind('.'), std::string::npos, ".weight");
  if (name.ends_with(".beta")) name.replace(name.rfind('.'), std::string::npos, ".bias");
  const bool bare = name.starts_with("embeddings.") || name.starts_with("encoder.") || name.starts_with("pooler.");
  return bare ? config.weight_prefix() + name : name;
}

/// Of two weights that are tied, a file may hold either.
void add_tied_weights(std::map<std::string, Tensor>& stored, const Config& config) {
  const std::string head = config.family.is_bert ? "cls.predictions." : "lm_head.";
  for (const auto& [name, twin] :
       {std::pair(config.weight_prefix() + "embeddings.word_embeddings.weight", "decoder.weight"),
        std::pair(head + "bias", "decoder.bias")}) {
    if (const auto found = stored.find(head + twin); found != stored.end()) stored.emplace(name, found->second);
  }
}

bool is_of_encoder(const std::string& name, const Config& config) {
  return name.starts_with(config.weight_prefix()) && !name.starts_with(config.weight_prefix() + "pooler.");
}

/// For a config.json from before Transformers wrote the type down.
std::string infer_model_type(const Path& folder) {
  for (const auto& [name, tensor] : read_weight_file(find_weight_file(folder)).tensors) {
    if (name.starts_with("bert.") || name.starts_with("roberta.")) return name.substr(0, name.find('.'));
  }
  return std::filesystem::exists(folder / "vocab.txt") ? "bert" : "roberta";
}

}  // namespace

Config read_model_config(const Path& folder) {
  require(std::filesystem::is_directory(folder), "{}: no such model folder", folder.string());
  require(std::filesystem::exists(folder / kConfigFile) || !std::filesystem::exists(folder / "model"),
          "{}: this is a run folder; its model is {}", folder.string(), (folder / "model").string());
  const bool has_type = read_json(folder / kConfigFile, [](const Json& json) { return json.contains("model_type"); });
  return has_type ? Config::read(folder / kConfigFile) : Config::read(folder / kConfigFile, infer_model_type(folder));
}

void check_vocabulary(const Path& folder, const Config& config, int token_count) {
  require(token_count <= config.vocab_size, "{}: the tokenizer has {} ids, but the model only {}", folder.string(),
          token_count, config.vocab_size);
}

StoredWeights::StoredWeights(const Path& folder, const Config& config) : file_(find_weight_file(folder)) {
  TensorFile content = read_weight_file(file_);
  for (const auto& [name, tensor] : content.tensors) tensors_[current_name(name, config)] = tensor;
  add_tied_weights(tensors_, config);
  skipped_ = std::move(content.skipped);
}

bool StoredWeights::contains(const std::string& name) const {
  if (const auto skipped = skipped_.find(name); skipped != skipped_.end()) {
    throw Error("{}: {} has the type {}; quantised weights are not supported", file_, name, skipped->second);
  }
  return tensors_.contains(name);
}

const Tensor& StoredWeights::at(const std::string& name, const Shape& shape) const {
  require(contains(name), "{}: the weight {} is missing", file_, name);
  const Tensor& tensor = tensors_.at(name);
  require(tensor.shape() == shape, "{}: {} has the shape {}, but {} gives it {}", file_, name, tensor.shape().text(),
          kConfigFile, shape.text());
  return tensor;
}

void StoredWeights::require_finite(const std::string& name, bool finite) const {
  require(finite, "{}: {} holds infinite or NaN values", file_, name);
}

void StoredWeights::read(const std::string& name, const Tensor& target) const {
  widen_to_fp32(at(name, target.shape()), target.span<float>());
  require_finite(name, all_finite(target));
}

Tensor read_weights(const Path& folder, const Config& config, const Parameters& parameters,
                    std::optional<Random> new_head) {
  const StoredWeights stored(folder, config);
  const auto is_new = [&](const std::string& name) {
    return new_head && !is_of_encoder(name, config) && !stored.contains(name);
  };
  Tensor values =
      parameters.first_values(new_head.value_or(Random(0)), static_cast<float>(config.initial_deviation), is_new);
  for (const auto& [name, target] : parameters.by_name(values)) {
    if (is_new(name)) {
      log_info("{} has no {}, which starts afresh", stored.file(), name);
    } else {
      stored.read(name, target);
    }
  }
  return values;
}

std::string weights_fingerprint(const Path& folder) {
  Checksum checksum;
  for (const Path& shard : list_shards(find_weight_file(folder))) checksum.add(MappedFile(shard).bytes());
  return checksum.hex();
}

void write_model(const Path& folder, const Config& config, std::string_view class_suffix,
                 std::map<std::string, Tensor> weights) {
  for (const auto& [name, tensor] : weights)
    require(all_finite(tensor), "{} is not finite, so no model is saved", name);
  config.write(folder / kConfigFile, class_suffix);
  File file = File::create(folder / kWeightFiles.front());
  write_safetensors({.tensors = std::move(weights), .metadata = {{"format", "pt"}}}, file);
  file.sync();
}

}  // namespace kronika::nn
