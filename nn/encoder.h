#pragma once

#include "nn/config.h"
#include "nn/layers.h"

namespace kronika::nn {

/// Embedding rows are padded to a multiple of this, which suits the vocabulary product.
constexpr int64_t kVocabularyMultiple = 64;

class EncoderLayer {
 public:
  EncoderLayer(Parameters& parameters, const Config& config, int index);

  Variable forward(const Variable& x, const Rows& rows) const;
  /// The outputs of the selected rows alone. Only keys and values are computed for the others.
  Variable forward_selected(const Variable& x, const Inputs& inputs) const;

 private:
  enum class Site { attention, output, feed_forward, count };
  EncoderLayer(Parameters& parameters, const Config& config, int index, const std::string& name);
  Dropout dropout(Site site, const Rows& rows) const;
  Variable after_attention(const Variable& x, const Variable& context, const Rows& rows) const;

  const Config& config_;
  int index_;
  Linear query_key_value_;
  Linear output_;
  LayerNorm attention_norm_;
  Linear up_;
  Linear down_;
  LayerNorm output_norm_;
};

/// The encoder of BERT and its kin. `config` must outlive it.
class Encoder {
 public:
  Encoder(Parameters& parameters, const Config& config);

  /// The last hidden states of the selected rows.
  Variable forward(Pass& pass, const Inputs& inputs) const;
  const Parameter& word_embeddings() const { return words_; }

 private:
  Encoder(Parameters& parameters, const Config& config, const std::string& name);

  const Config& config_;
  const Parameter& words_;
  const Parameter& positions_;
  const Parameter& token_types_;
  LayerNorm embedding_norm_;
  std::vector<EncoderLayer> layers_;
};

}  // namespace kronika::nn
