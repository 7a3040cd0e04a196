#include "ner/tagger.h"

#include "data/annotation/segment.h"

namespace kronika::ner {
namespace {

data::Tokenizer checked(data::Tokenizer tokenizer, const Path& folder, const nn::Config& config) {
  nn::check_vocabulary(folder, config, tokenizer.size());
  return tokenizer;
}

data::SpecialTokens fetched(data::SpecialTokens special, nn::FrozenWeights& weights) {
  weights.fetch({&special.begin, 1});
  weights.fetch({&special.end, 1});
  return special;
}

}  // namespace

Tagger::Tagger(const Path& folder, const nn::HardwareRequest& hardware)
    : Tagger(folder, hardware, std::async(std::launch::async, data::Tokenizer::load, folder)) {}

Tagger::Tagger(const Path& folder, const nn::HardwareRequest& hardware, std::future<data::Tokenizer> tokenizer)
    : config_(nn::read_model_config(folder)),
      scheme_(Scheme::read(folder, config_)),
      hardware_(hardware.resolve_for_tagging(config_)),
      context_(hardware_.device, hardware_.threads, hardware.gpu_index),
      model_(config_, scheme_.head),
      weights_(folder, config_, model_.parameters(), context_, hardware_),
      tokenizer_(checked(tokenizer.get(), folder, config_)),
      encoder_(tokenizer_),
      predictor_(context_, model_, scheme_, fetched(tokenizer_.special(), weights_)) {}

bool Tagger::tag(std::span<data::Document> documents, const Predictor::Monitor& monitor) {
  std::vector<Passage> passages;
  std::vector<Predictor::Request> requests;
  passages.reserve(documents.size());
  for (data::Document& document : documents) {
    document.entities.clear();
    data::segment(document);
    requests.push_back({&passages.emplace_back(document, encoder_, scheme_), {0, document.sentences.size()}});
    weights_.fetch(passages.back().ids());
  }
  auto entities = predictor_.predict(requests, monitor);
  if (!entities) return false;
  for (size_t i = 0; i < documents.size(); ++i) documents[i].entities = std::move((*entities)[i]);
  return true;
}

}  // namespace kronika::ner
