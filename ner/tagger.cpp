#include "ner/tagger.h"

#include "data/annotation/segment.h"
#include "nn/model_folder.h"

namespace kronika::ner {

Tagger::Tagger(const Path& folder, const nn::HardwareRequest& hardware)
    : config_(nn::read_model_config(folder)),
      scheme_(Scheme::read(folder, config_)),
      tokenizer_(data::Tokenizer::load(folder)),
      encoder_(tokenizer_),
      hardware_(hardware.resolve(config_)),
      context_(hardware_.device, hardware_.threads, hardware.gpu_index),
      model_(config_, scheme_.head),
      predictor_(context_, model_, scheme_, tokenizer_.special()) {
  nn::check_vocabulary(folder, config_, tokenizer_.size());
  const Tensor weights = nn::read_weights(folder, config_, model_.parameters());
  model_.parameters().allocate(context_, hardware_.precision, false);
  model_.parameters().assign(context_, weights);
}

bool Tagger::tag(std::span<data::Document> documents, const Predictor::Monitor& monitor) {
  std::vector<Passage> passages;
  std::vector<Predictor::Request> requests;
  passages.reserve(documents.size());
  for (data::Document& document : documents) {
    document.entities.clear();
    data::segment(document);
    requests.push_back({&passages.emplace_back(document, encoder_, scheme_), {0, document.sentences.size()}});
  }
  auto entities = predictor_.predict(requests, monitor);
  if (!entities) return false;
  for (size_t i = 0; i < documents.size(); ++i) documents[i].entities = std::move((*entities)[i]);
  return true;
}

}  // namespace kronika::ner
