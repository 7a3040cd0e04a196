#pragma once

#include "data/annotation/read.h"
#include "ner/score.h"
#include "ner/tagger.h"

namespace kronika::ner {

struct Corpus {
  std::string name;
  std::vector<data::Document> documents;
};
/// Each path is one corpus.
std::vector<Corpus> read_corpora(std::span<const Path> paths, const data::ReadOptions& options);

/// The scores of each corpus on its own, and of all together.
struct Report {
  std::vector<std::pair<std::string, Scores>> corpora;
  Scores together;

  std::string table() const;
  /// The keys of `together`, and "corpora" with the same for each.
  std::string json() const;
};

/// Nothing if `go_on`, which is asked between batches, said no.
std::optional<Report> evaluate(Tagger& tagger, std::span<const Corpus> corpora, const ScoreOptions& options,
                               const std::function<bool()>& go_on = {});

}  // namespace kronika::ner
