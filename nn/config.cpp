#include "nn/config.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"
#include "base/version.h"
#include "kernels/layer_norm.h"

namespace kronika::nn {
namespace {

constexpr std::array<Family, 4> kFamilies{
    {{"roberta", "Roberta"}, {"xlm-roberta", "XLMRoberta"}, {"camembert", "Camembert"}, kBert}};

/// Calls `visit(key, value, least, most)` for each number.
template <class AnyConfig, class Visit>
void for_each_number(AnyConfig& config, Visit visit) {
  constexpr int kMaxEntries = 1 << 22;
  visit("vocab_size", config.vocab_size, 1, kMaxEntries);
  visit("hidden_size", config.hidden_size, 8, kernels::kMaxLayerNormColumns);
  visit("num_hidden_layers", config.layers, 1, 1000);
  visit("num_attention_heads", config.heads, 1, config.hidden_size);
  visit("intermediate_size", config.feed_forward_size, 8, 1 << 16);
  visit("max_position_embeddings", config.position_count, config.first_position() + 1, kMaxEntries);
  visit("type_vocab_size", config.token_types, 1, 1000);
  visit("pad_token_id", config.padding_id, 0, config.vocab_size - 1);
  visit("bos_token_id", config.begin_id, 0, kMaxEntries);
  visit("eos_token_id", config.end_id, 0, kMaxEntries);
  visit("hidden_dropout_prob", config.hidden_dropout, 0, 0.99);
  visit("attention_probs_dropout_prob", config.attention_dropout, 0, 0.99);
  visit("layer_norm_eps", config.layer_norm_epsilon, 1e-30, 1);
  visit("initializer_range", config.initial_deviation, 0, 100);
}

/// The only values of these keys that the encoder implements.
Json fixed_values() {
  return {{"hidden_act", "gelu"},
          {"position_embedding_type", "absolute"},
          {"is_decoder", false},
          {"add_cross_attention", false},
          {"tie_word_embeddings", true}};
}

Json to_json(const Config& config) {
  Json json{{"model_type", config.family.model_type}};
  for_each_number(config, [&](const char* key, auto value, double, double) { json[key] = value; });
  return json;
}

Config from_json(const Json& json, std::string_view model_type) {
  const auto type = json.value("model_type", std::string(model_type));
  const auto* family = std::ranges::find(kFamilies, type, &Family::model_type);
  require<UsageError>(family != kFamilies.end(),
                      "model_type \"{}\" is not supported; roberta, xlm-roberta, camembert and bert are", type);
  const Json fixed = fixed_values();
  for (const auto& [key, value] : fixed.items()) {
    const Json given = json.value(key, Json());
    require<UsageError>(given.is_null() || given == value, "{} {} is not supported; only {} is", key, given.dump(),
                        value.dump());
  }

  Config config{.family = *family, .padding_id = family->is_bert ? 0 : 1};
  for_each_number(config, [&]<class Number>(const char* key, Number& value, double, double) {
    const Json given = json.value(key, Json());
    if (given.is_null()) return;
    require<UsageError>(given.is_number() && std::abs(given.get<double>()) < 1e9 && given == given.get<Number>(),
                        "{} cannot be {}", key, given.dump());
    value = given.get<Number>();
  });
  config.written_by_kronika = json.contains("kronika_version");
  config.validate();
  return config;
}

}  // namespace

Config Config::roberta(int layers, int hidden_size) {
  return {.hidden_size = hidden_size,
          .layers = layers,
          .heads = std::max(1, hidden_size / 64),
          .feed_forward_size = 4 * hidden_size,
          .token_types = 1,
          .layer_norm_epsilon = 1e-5};
}

Config Config::read(const Path& file, std::string_view model_type) {
  try {
    return read_json(file, [model_type](const Json& json) { return from_json(json, model_type); });
  } catch (const UsageError& failure) {
    throw UsageError("{}: {}", file.string(), failure.what());
  }
}

void Config::write(const Path& file, std::string_view head) const {
  Json json = to_json(*this);
  json.update(fixed_values());
  json["kronika_version"] = kVersion;
  json["architectures"] = {fmt::format("{}{}", family.class_prefix, head)};
  write_json(file, json);
}

std::map<std::string, std::string> Config::describe() const {
  std::map<std::string, std::string> values;
  const Json json = to_json(*this);
  for (const auto& [key, value] : json.items()) values[key] = value.dump();
  return values;
}

void Config::validate() const {
  for_each_number(*this, [](const char* key, double value, double least, double most) {
    require<UsageError>(value >= least && value <= most, "{} must be from {} to {}, not {}", key, least, most, value);
  });
  require<UsageError>(hidden_size % 8 == 0 && feed_forward_size % 8 == 0,
                      "hidden_size and intermediate_size must be multiples of 8, not {} and {}", hidden_size,
                      feed_forward_size);
  require<UsageError>(hidden_size % heads == 0, "hidden_size {} does not divide among {} attention heads", hidden_size,
                      heads);
}

}  // namespace kronika::nn
