#pragma once

#include "base/options.h"
#include "nn/config.h"

namespace kronika::train {

enum class Architecture { roberta, bert };
constexpr std::string_view name_of(Architecture value) { return value == Architecture::bert ? "bert" : "roberta"; }

/// The choice of a new model's architecture.
struct ModelSettings {
  std::optional<Architecture> architecture;
  std::optional<nn::Preset> preset;
  std::optional<Path> model_config;
  std::optional<int> layers;
  std::optional<int> hidden_size;
  std::optional<double> dropout;

  void declare(Options& options);
  bool chooses_architecture() const { return architecture || preset || model_config || layers || hidden_size; }
  /// For a tokenizer of `vocab_size` ids and samples of `length` tokens.
  nn::Config resolve(int vocab_size, int padding_id, int length) const;
  nn::Config with_dropout(nn::Config config) const;
};

}  // namespace kronika::train
