#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/options.h"
#include "data/annotation/document.h"

namespace kronika::ner {

struct ScoreOptions {
  /// Leave out entities whose tags break their scheme, as seqeval's strict mode does.
  bool strict = false;
  /// Resamplings for the interval of F1; 0 for none.
  int bootstrap = 1000;
  /// Kept for each kind of error.
  int examples = 3;

  /// --strict, --bootstrap and --examples.
  void declare(Options& options);
};

/// From 0 to 1; a ratio with nothing below the line is 0.
struct Measures {
  double precision = 0;
  double recall = 0;
  double f1 = 0;
};

struct Counts {
  int64_t correct = 0;
  int64_t gold = 0;
  int64_t predicted = 0;

  Measures measures() const;
};

/// One of the ways of matching of SemEval-2013 task 9.1. A partial match earns half.
struct Matches {
  int64_t correct = 0;
  int64_t incorrect = 0;
  int64_t partial = 0;
  int64_t missed = 0;
  int64_t spurious = 0;

  Measures measures() const;
};

enum class MatchKind { strict, exact, partial, type };
enum class ErrorKind { boundary, label, both, missing, spurious };
std::string_view name_of(MatchKind kind);
std::string_view name_of(ErrorKind kind);

struct ErrorExample {
  std::string place;
  /// The entity in its context, as in "in [New York](LOC) on"; empty on the side that has none.
  std::string gold;
  std::string predicted;
};

struct Errors {
  int64_t count = 0;
  std::vector<ErrorExample> examples;
};

struct Scores {
  Counts total;
  std::map<std::string, Counts> types;
  std::array<Matches, 4> matches;  // by MatchKind
  std::array<Errors, 5> errors;    // by ErrorKind
  /// By gold and predicted label, of the pairs behind the errors and of the correct entities; "" is no entity.
  std::map<std::string, std::map<std::string, int64_t>> confusion;
  /// Holds the middle 95% of the micro F1 of resampled sentences.
  std::optional<std::array<double, 2>> f1_interval;
  /// The entities that strict scoring left out; nothing if it was not strict.
  std::optional<Counts> left_out;

  Measures micro() const { return total.measures(); }
  /// The plain means over the types of either side.
  Measures macro() const;
};

/// Both sides must hold the same text, white space aside, however it is cut into documents, sentences and words; else
/// an Error names the first place where they differ. Entities count at every level of nesting.
Scores score(std::span<const data::Document> gold, std::span<const data::Document> predicted,
             const ScoreOptions& options = {});

/// For people; it ends with a line break.
std::string format_scores(const Scores& scores);
/// {"precision", "recall", "f1", "types", ...}, as docs/scoring.md lists it.
nlohmann::json scores_to_json(const Scores& scores);
/// The same as text, ending with a line break.
std::string format_scores_as_json(const Scores& scores);
/// Warns if both sides have entities but no type in common, which calls for a label map.
void warn_of_unshared_types(const Scores& scores);

}  // namespace kronika::ner
