#include "ner/tagger.h"

#include <fmt/format.h>

#include "base/progress.h"
#include "base/units.h"
#include "data/annotation/segment.h"
#include "nn/model_folder.h"

namespace kronika::ner {

Tagger::Tagger(const Path& folder, const nn::HardwareRequest& hardware)
    : config_(nn::read_model_config(folder)),
      scheme_(Scheme::read(folder, config_)),
      tokenizer_(data::Tokenizer::load(folder)),
      encoder_(tokenizer_),
      hardware_(hardware.resolve(config_)),
      context_(hardware_.device, hardware_.threads),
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

void tag_files(Tagger& tagger, std::span<const Path> inputs, data::ReadOptions options,
               const std::function<void(const data::Document&)>& sink) {
  constexpr size_t kGroupBytes = 1 << 20;
  options.annotated = false;
  Progress progress("tagging", 0);
  double words_done = 0;
  std::vector<data::Document> group;
  size_t group_bytes = 0;

  const auto flush = [&] {
    double words = 0;
    tagger.tag(group, [&](double share) {
      for (size_t i = 0; share == 0 && i < group.size(); ++i) words += static_cast<double>(group[i].words.size());
      const double done = words_done + share * words;
      progress.update(
          done, fmt::format("{} words, {} a second", format_count(done), format_count(done / progress.seconds())));
      return true;
    });
    words_done += words;
    for (const data::Document& document : group) sink(document);
    group.clear();
    group_bytes = 0;
  };
  data::for_each_document(inputs, options, [&](data::Document&& document) {
    group_bytes += document.text.size() + sizeof document;
    group.push_back(std::move(document));
    if (group_bytes >= kGroupBytes) flush();
  });
  flush();
}

}  // namespace kronika::ner
