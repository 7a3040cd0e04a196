#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "data/annotation/document.h"

namespace kronika::ner {

/// An entity on the common ground of both sides.
struct Mention {
  data::Range letters;  // bytes of all documents in a row, without their white space
  data::Range words;    // of the gold side
  const data::Document* document;
  const data::Entity* entity;

  std::string_view label() const { return entity->label; }
};

struct Alignment {
  std::vector<Mention> gold;  // both ordered by their beginnings
  std::vector<Mention> predicted;
  std::vector<size_t> sentence_starts;  // in letters
};

/// An Error with both places unless the sides hold the same text. Documents are matched in order or, failing that,
/// by their ids.
Alignment align(std::span<const data::Document> gold, std::span<const data::Document> predicted);

enum class Rule {
  identical,
  same_span,
  overlap,
  /// The nearest overlapping entity of the same label.
  same_label,
  /// As `same_label`, or else the first that overlaps.
  prefer_label,
};

struct Pair {
  const Mention* gold;
  const Mention* predicted;
};

/// Matches entities one to one, in rounds of ever looser rules.
struct Pairing {
  std::vector<const Mention*> gold;  // those still unmatched
  std::vector<const Mention*> predicted;

  explicit Pairing(const Alignment& alignment);
  /// Each predicted entity in turn takes the best gold one that the rule allows.
  std::vector<Pair> take(Rule rule);
};

}  // namespace kronika::ner
