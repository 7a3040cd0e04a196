#include "train/model_settings.h"

#include <algorithm>

namespace kronika::train {

void ModelSettings::declare(Options& options) {
  options.add_choice("architecture", architecture, "By default bert for a WordPiece tokenizer, else roberta",
                     {Architecture::roberta, Architecture::bert});
  options.add_choice("preset", preset, "The model's size (default: mini)", {nn::kPresets.begin(), nn::kPresets.end()});
  options.add("layers", layers, "In place of the preset's", kPositive);
  options.add("hidden_size", hidden_size, "In place of the preset's; heads stay 64 wide", {.low = 8, .high = 1 << 16});
  options.add("model_config", model_config, "A Hugging Face config.json, in place of a preset");
  options.add("dropout", dropout, "Of hidden states and attention (default: 0.1, or the config.json's)",
              {.low = 0, .high = 0.99});
}

nn::Config ModelSettings::resolve(int vocab_size, int padding_id, int length) const {
  require<UsageError>(!model_config || !(architecture || preset || layers || hidden_size),
                      "--model-config cannot be combined with --architecture, --preset, --layers or --hidden-size");
  const nn::Preset size = preset.value_or(*std::ranges::find(nn::kPresets, "mini", &nn::Preset::name));
  nn::Config config = model_config
                          ? nn::Config::read(*model_config)
                          : nn::Config::roberta(layers.value_or(size.layers), hidden_size.value_or(size.hidden_size));
  if (architecture == Architecture::bert) {
    config.family = nn::kBert;
    config.token_types = 2;
    config.layer_norm_epsilon = 1e-12;
  }
  config.vocab_size = vocab_size;
  config.padding_id = padding_id;
  if (!model_config) config.position_count = config.first_position() + std::max(length, 512);
  config.validate();
  return with_dropout(config);
}

nn::Config ModelSettings::with_dropout(nn::Config config) const {
  if (dropout) config.hidden_dropout = config.attention_dropout = *dropout;
  return config;
}

}  // namespace kronika::train
