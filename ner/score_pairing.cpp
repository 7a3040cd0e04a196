#include "ner/score_pairing.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.h"
#include "data/annotation/segment.h"

namespace kronika::ner {
namespace {

using data::Document;
using data::Range;

/// The documents of one side as a single text without white space.
struct Side {
  struct Run {
    size_t letter;
    size_t byte;
    const Document* document;
  };
  std::string letters;
  std::vector<Run> runs;
  std::vector<Mention> mentions;
  std::vector<size_t> word_starts;
  std::vector<size_t> sentence_starts;

  void add(const Document& document, bool with_words) {
    const size_t first_run = runs.size();
    for (const Range run : data::split_at_white_space(document.text, {0, document.text.size()})) {
      runs.push_back({letters.size(), run.begin, &document});
      letters += document.slice(run);
    }
    const auto letter_at = [&](size_t byte) {
      const Run& run = std::ranges::upper_bound(runs.begin() + first_run, runs.end(), byte, {}, &Run::byte)[-1];
      return run.letter + byte - run.byte;
    };
    for (const data::Entity& entity : document.entities) {
      mentions.push_back({{letter_at(entity.bytes.begin), letter_at(entity.bytes.end)}, {}, &document, &entity});
    }
    if (!with_words) return;
    std::optional<Document> segmented;
    if (document.sentences.empty()) data::segment(segmented.emplace(document));
    const Document& cut = segmented ? *segmented : document;
    for (const Range word : cut.words) word_starts.push_back(letter_at(word.begin));
    for (const Range sentence : cut.sentences) sentence_starts.push_back(letter_at(cut.words[sentence.begin].begin));
  }

  /// The place and the words from this letter on.
  std::string describe(size_t letter) const {
    if (letter == letters.size()) return runs.empty() ? "nothing" : "the end of " + runs.back().document->file;
    const Run& run = std::ranges::upper_bound(runs, letter, {}, &Run::letter)[-1];
    return data::quoted_text(std::string_view(run.document->text).substr(run.byte)) + " at " +
           run.document->place(run.byte);
  }
};

/// Nothing unless the ids pair the documents off.
std::optional<Side> side_in_order_of(std::span<const Document> gold, std::span<const Document> predicted) {
  std::map<std::string_view, const Document*> by_id;
  for (const Document& document : predicted) by_id.emplace(document.id, &document);
  if (by_id.size() != predicted.size() || gold.size() != predicted.size()) return std::nullopt;
  Side side;
  for (const Document& document : gold) {
    const auto partner = by_id.extract(document.id);
    if (!partner) return std::nullopt;
    side.add(*partner.mapped(), false);
  }
  return side;
}

constexpr size_t kRefused = SIZE_MAX;

/// Lower is better.
size_t cost_of(Rule rule, const Mention& gold, const Mention& predicted) {
  const bool same_span = gold.letters == predicted.letters;
  const bool same_label = gold.label() == predicted.label();
  const auto distance = [](size_t left, size_t right) { return std::max(left, right) - std::min(left, right); };
  switch (rule) {
    case Rule::identical:
      return same_span && same_label ? 0 : kRefused;
    case Rule::same_span:
      return same_span ? 0 : kRefused;
    case Rule::overlap:
      return 0;
    default:
      if (!same_label) return rule == Rule::prefer_label ? kRefused - 1 : kRefused;
      return distance(gold.words.begin, predicted.words.begin) + distance(gold.words.end, predicted.words.end);
  }
}

}  // namespace

Alignment align(std::span<const Document> gold, std::span<const Document> predicted) {
  Side left;
  Side right;
  for (const Document& document : gold) left.add(document, true);
  for (const Document& document : predicted) right.add(document, false);
  if (left.letters != right.letters) {
    if (auto reordered = side_in_order_of(gold, predicted)) right = std::move(*reordered);
  }
  if (left.letters != right.letters) {
    const size_t letter = std::ranges::mismatch(left.letters, right.letters).in1 - left.letters.begin();
    throw Error("the texts differ: the gold side has {}, the predicted one {}", left.describe(letter),
                right.describe(letter));
  }
  const auto words_before = [&](size_t letter) -> size_t {
    return std::ranges::lower_bound(left.word_starts, letter) - left.word_starts.begin();
  };
  for (Side* side : {&left, &right}) {
    for (Mention& mention : side->mentions)
      mention.words = {words_before(mention.letters.begin), words_before(mention.letters.end)};
  }
  return {std::move(left.mentions), std::move(right.mentions), std::move(left.sentence_starts)};
}

Pairing::Pairing(const Alignment& alignment) {
  for (const Mention& mention : alignment.gold) gold.push_back(&mention);
  for (const Mention& mention : alignment.predicted) predicted.push_back(&mention);
}

std::vector<Pair> Pairing::take(Rule rule) {
  std::vector<Pair> pairs;
  std::vector<size_t> open;  // the gold entities that begin before the predicted one at hand and reach it
  size_t next = 0;
  for (const Mention*& mention : predicted) {
    for (; next < gold.size() && (gold[next] == nullptr || gold[next]->letters.begin < mention->letters.begin);
         ++next) {
      open.push_back(next);
    }
    std::erase_if(open, [&](size_t index) {
      return gold[index] == nullptr || gold[index]->letters.end <= mention->letters.begin;
    });
    size_t best = 0;
    size_t best_cost = kRefused;
    const auto consider = [&](size_t index) {
      const size_t cost = cost_of(rule, *gold[index], *mention);
      if (cost < best_cost) std::tie(best, best_cost) = std::pair(index, cost);
    };
    std::ranges::for_each(open, consider);
    for (size_t index = next; index < gold.size(); ++index) {
      if (gold[index] == nullptr) continue;
      if (gold[index]->letters.begin >= mention->letters.end) break;
      consider(index);
    }
    if (best_cost != kRefused) pairs.push_back({std::exchange(gold[best], nullptr), std::exchange(mention, nullptr)});
  }
  std::erase(gold, nullptr);
  std::erase(predicted, nullptr);
  return pairs;
}

}  // namespace kronika::ner
