#include "ner/targets.h"

#include <algorithm>

namespace kronika::ner {

Targets::Targets(const Scheme& scheme, bool all_subwords, int labels_per_span)
    : scheme_(scheme), all_subwords_(all_subwords), labels_per_span_(labels_per_span) {
  for (int32_t index = 0; const std::string& name : scheme.classes) class_of_[name] = index++;
}

int64_t Targets::selected_count(const Passage& passage, const Window& window) const {
  const Range words{window.core.begin, window.selected_end};
  return static_cast<int64_t>(all_subwords_ ? passage.token_count(words) : words.size());
}

void Targets::select(const Passage& passage, const Window& window, Range sentence, nn::Batch& batch) const {
  scheme_.head.kind == nn::Head::span ? select_spans(passage, window, batch)
                                      : select_tags(passage, window, sentence, batch);
}

void Targets::select_tags(const Passage& passage, const Window& window, Range sentence, nn::Batch& batch) const {
  const data::Document& document = passage.document();
  const Range core = window.core;
  // For each word, the class of its first token and that of the others.
  std::vector<std::pair<int32_t, int32_t>> classes(core.size(), {class_of_.at("O"), class_of_.at("O")});
  for (const data::Entity& entity : document.entities_in(document.bytes_of({sentence.begin, core.end}))) {
    const Range words = document.words_of(entity.bytes);
    for (size_t word = std::max(words.begin, core.begin); word < std::min(words.end, core.end); ++word) {
      const int32_t inside = class_of_.at("I-" + entity.label);
      classes[word - core.begin] = {word == words.begin ? class_of_.at("B-" + entity.label) : inside, inside};
    }
  }
  for (size_t word = core.begin; const auto& [first, others] : classes) {
    int position = passage.position(window, word++);
    batch.select(position, first);
    while (all_subwords_ && ++position < passage.position(window, word)) batch.select(position, others);
  }
}

void Targets::select_spans(const Passage& passage, const Window& window, nn::Batch& batch) const {
  const data::Document& document = passage.document();
  std::vector<int32_t> targets(width());
  for (size_t word = window.core.begin; word < window.selected_end; ++word) {
    const size_t widths =
        word < window.core.end ? std::min<size_t>(scheme_.head.span_widths, window.selected_end - word) : 0;
    std::ranges::fill(targets, -1);
    std::fill_n(targets.begin(), widths * labels_per_span_, 0);
    for (const data::Entity& entity : document.entities_in(document.words[word])) {
      const size_t size = document.words_of(entity.bytes).size();
      if (size > widths) continue;
      const auto slots = std::span(targets).subspan((size - 1) * labels_per_span_, labels_per_span_);
      *std::ranges::find(slots, 0) = class_of_.at(entity.label) + 1;
    }
    batch.select(passage.position(window, word), targets);
  }
}

int most_labels_per_span(const data::Document& document) {
  int most = 1;
  int run = 1;
  for (size_t i = 1; i < document.entities.size(); ++i) {
    run = document.entities[i].bytes == document.entities[i - 1].bytes ? run + 1 : 1;
    most = std::max(most, run);
  }
  return most;
}

}  // namespace kronika::ner
