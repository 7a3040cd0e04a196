#include "ner/corpora.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>
#include <unordered_set>

#include "base/checksum.h"
#include "data/annotation/segment.h"

namespace kronika::ner {
namespace {

auto documents_of(auto& corpora) { return corpora | std::views::transform(&Corpus::documents) | std::views::join; }

std::set<std::string> labels_in(std::span<const Corpus> corpora, const Corpus* left_out = nullptr) {
  std::set<std::string> labels;
  for (const Corpus& corpus : corpora) {
    if (&corpus == left_out) continue;
    for (std::string& label : data::labels_of(corpus.documents)) labels.insert(std::move(label));
  }
  return labels;
}

/// `PER` in one corpus and `p` in another would be learnt as rival types, or never be found.
void require_shared_label(const Corpus& corpus, const std::set<std::string>& others) {
  const std::vector<std::string> own = data::labels_of(corpus.documents);
  const bool shared = std::ranges::any_of(own, [&](const std::string& label) { return others.contains(label); });
  if (shared || own.empty() || others.empty()) return;
  throw UsageError("{0} has the types {1}, and the training corpora beside it {2}; map them, as in {0}::{3}={4}",
                   corpus.name, fmt::join(own, " "), fmt::join(others, " "), own.front(), *others.begin());
}

std::vector<std::string> sentences_in(data::Document document) {
  data::segment(document);
  std::vector<std::string> sentences;
  for (const Range& words : document.sentences) {
    std::string& text = sentences.emplace_back();
    for (size_t word = words.begin; word < words.end; ++word) text.append(document.word(word)) += '\t';
  }
  return sentences;
}

}  // namespace

Corpora::Corpora(const FinetuneSettings& settings)
    : train(read_corpora(settings.train, settings.reading)),
      dev(read_corpora(settings.dev, settings.reading)),
      test(read_corpora(settings.test, settings.reading)) {
  for (data::Document& document : documents_of(train)) data::segment(document);
  const std::set<std::string> labels = labels_in(train);
  require(!labels.empty(), "the training corpora have no entities");
  const bool mapped = !settings.reading.labels.empty() || std::ranges::any_of(settings.train, [](const Path& path) {
    return path != data::corpus_path(path);
  });
  for (const Corpus& corpus : train) {
    if (!mapped) require_shared_label(corpus, labels_in(train, &corpus));
  }
  for (auto* corpora : {&train, &dev, &test}) {
    for (const Corpus& corpus : *corpora) require_shared_label(corpus, labels);
    for (data::Document& document : documents_of(*corpora)) document.consecutive |= settings.sentences_in_order;
  }

  std::unordered_set<std::string> trained;
  for (const data::Document& document : documents_of(train)) {
    for (std::string& sentence : sentences_in(document)) trained.insert(std::move(sentence));
  }
  for (const Corpus& corpus : test) {
    size_t count = 0;
    for (const data::Document& document : corpus.documents) {
      for (const std::string& sentence : sentences_in(document)) count += trained.count(sentence);
    }
    if (count > 0) warnings.push_back(fmt::format("{}: {} test sentences also occur in training", corpus.name, count));
  }
}

Scheme Corpora::choose_scheme(FinetuneSettings& settings, const nn::Config& config) {
  const data::Document* nested = nullptr;
  size_t widest = 1;
  size_t too_wide = 0;
  size_t sentences = 0;
  size_t sentences_with_context = 0;
  for (const data::Document& document : documents_of(train)) {
    if (nested == nullptr && !data::is_flat(document)) nested = &document;
    sentences += document.sentences.size();
    if (document.consecutive && document.sentences.size() > 1) sentences_with_context += document.sentences.size();
    for (const data::Entity& entity : document.entities) {
      const size_t width = document.words_of(entity.bytes).size();
      width <= kMaxSpanWidths ? widest = std::max(widest, width) : ++too_wide;
    }
  }

  const nn::Head head =
      *(settings.head = settings.head.value_or(nested != nullptr ? nn::Head::span : nn::Head::softmax));
  if (nested != nullptr && head != nn::Head::span) {
    throw UsageError(
        "{}: entities nest or overlap, which --head {} cannot learn; use --head span or --labels outermost",
        nested->file, name_of(head));
  }
  require<UsageError>(settings.label_subwords == Subwords::first || head == nn::Head::softmax,
                      "--label-subwords all needs --head softmax");
  if (head == nn::Head::span && too_wide > 0) {
    warnings.push_back(
        fmt::format("{} entities are over {} words long, which the span head cannot learn", too_wide, kMaxSpanWidths));
  }

  const std::set<std::string> labels = labels_in(train);
  Scheme scheme = Scheme::for_labels(head, {labels.begin(), labels.end()}, static_cast<int>(widest));
  settings.max_length = scheme.max_length = settings.max_length.value_or(config.max_length());
  require<UsageError>(scheme.max_length <= config.max_length() && scheme.max_length >= kMinWindowLength,
                      "the model takes {} tokens at most, and windows of {} are asked for", config.max_length(),
                      scheme.max_length);
  // A model that has hardly seen context must not get it when it tags.
  settings.context = scheme.context = settings.context.value_or(4 * sentences_with_context >= sentences ? 64 : 0);
  require<UsageError>(scheme.context == 0 || sentences_with_context > 0,
                      "--context needs known documents, and the training corpora mark none; if their sentences are "
                      "in order, add --sentences-in-order");
  return scheme;
}

std::string fingerprint(std::span<const Corpus> corpora) {
  Checksum checksum;
  for (const data::Document& document : documents_of(corpora)) {
    checksum.add(document.text).add(document.consecutive ? "\n+" : "\n-");
    checksum.add(std::as_bytes(std::span(document.words))).add(std::as_bytes(std::span(document.sentences)));
    for (const data::Entity& entity : document.entities) {
      checksum.add(std::as_bytes(std::span(&entity.bytes, 1))).add(entity.label);
    }
  }
  return checksum.hex();
}

}  // namespace kronika::ner
