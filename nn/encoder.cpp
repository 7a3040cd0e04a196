#include "nn/encoder.h"

namespace kronika::nn {

EncoderLayer::EncoderLayer(Parameters& parameters, const Config& config, int index)
    : EncoderLayer(parameters, config, index, config.weight_prefix() + "encoder.layer." + std::to_string(index)) {}

EncoderLayer::EncoderLayer(Parameters& parameters, const Config& config, int index, const std::string& name)
    : config_(config),
      index_(index),
      query_key_value_(parameters,
                       {name + ".attention.self.query", name + ".attention.self.key", name + ".attention.self.value"},
                       config.hidden_size, config.hidden_size),
      output_(parameters, {name + ".attention.output.dense"}, config.hidden_size, config.hidden_size),
      attention_norm_(parameters, name + ".attention.output.LayerNorm", config.hidden_size, config.layer_norm_epsilon),
      up_(parameters, {name + ".intermediate.dense"}, config.hidden_size, config.feed_forward_size),
      down_(parameters, {name + ".output.dense"}, config.feed_forward_size, config.hidden_size),
      output_norm_(parameters, name + ".output.LayerNorm", config.hidden_size, config.layer_norm_epsilon) {}

Dropout EncoderLayer::dropout(Site site, const Rows& rows) const {
  const double rate = site == Site::attention ? config_.attention_dropout : config_.hidden_dropout;
  const int number = 1 + index_ * static_cast<int>(Site::count) + static_cast<int>(site);  // 0 is the embeddings'
  return {static_cast<float>(rate), static_cast<uint32_t>(number), rows.seeds};
}

Variable EncoderLayer::forward(const Variable& x, const Rows& rows) const {
  const auto joint = query_key_value_.outputs(x, 0, 3 * config_.hidden_size);
  const auto context =
      attention(joint, rows.sequences, joint, rows.sequences, config_.heads, dropout(Site::attention, rows));
  return after_attention(x, context, rows);
}

Variable EncoderLayer::forward_selected(const Variable& x, const Inputs& inputs) const {
  const auto selected = gather(x, inputs.selected_indices);
  const auto query = query_key_value_.outputs(selected, 0, config_.hidden_size);
  const auto key_value = query_key_value_.outputs(x, config_.hidden_size, 2 * config_.hidden_size);
  const auto context = attention(query, inputs.selected.sequences, key_value, inputs.all.sequences, config_.heads,
                                 dropout(Site::attention, inputs.selected));
  return after_attention(selected, context, inputs.selected);
}

Variable EncoderLayer::after_attention(const Variable& x, const Variable& context, const Rows& rows) const {
  const auto attended = attention_norm_(x, output_(context), dropout(Site::output, rows));
  return feed_forward(attended, up_.affine(), down_.affine(), output_norm_.norm(), dropout(Site::feed_forward, rows));
}

Encoder::Encoder(Parameters& parameters, const Config& config)
    : Encoder(parameters, config, config.weight_prefix() + "embeddings.") {}

Encoder::Encoder(Parameters& parameters, const Config& config, const std::string& name)
    : config_(config),
      words_(parameters.declare({.names = {name + "word_embeddings.weight"},
                                 .shape = {config.vocab_size, config.hidden_size},
                                 .row_multiple = kVocabularyMultiple,
                                 .zero_row = config.padding_id})),
      positions_(parameters.declare({.names = {name + "position_embeddings.weight"},
                                     .shape = {config.position_count, config.hidden_size},
                                     .zero_row = config.first_position() - 1})),
      token_types_(
          parameters.declare({{name + "token_type_embeddings.weight"}, {config.token_types, config.hidden_size}})),
      embedding_norm_(parameters, name + "LayerNorm", config.hidden_size, config.layer_norm_epsilon) {
  for (int index = 0; index < config.layers; ++index) layers_.emplace_back(parameters, config, index);
}

Variable Encoder::forward(Pass& pass, const Inputs& inputs) const {
  auto x = embedding_norm_(embed(pass, {words_, positions_, token_types_}, inputs.lookups),
                           {static_cast<float>(config_.hidden_dropout), 0, inputs.all.seeds});
  for (const EncoderLayer& layer : std::span(layers_).first(layers_.size() - 1)) x = layer.forward(x, inputs.all);
  return layers_.back().forward_selected(x, inputs);
}

}  // namespace kronika::nn
