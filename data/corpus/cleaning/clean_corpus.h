#pragma once

#include <optional>
#include <vector>

#include "base/environment.h"
#include "base/options.h"
#include "data/annotation/format.h"

namespace kronika::data {

/// Percentiles, from 0 to 100, or the values at them.
struct Interval {
  double low = 0;
  double high = 0;
};

struct CleaningJob {
  std::vector<Path> inputs;
  std::optional<Path> output;  // standard output if not given
  std::optional<Path> rejected;
  bool overwrite = false;
  std::optional<Format> input_format;
  int threads = granted_cores();

  bool no_filter = false;
  double min_confidence = 0.65;
  int min_lines = 9;
  bool keep_duplicates = false;
  bool keep_repeated = false;
  std::optional<Path> like;
  double min_likeness = 0.15;
  std::optional<Interval> entropy;

  void declare(Options& options);
};

/// Writes the text of OCR pages and text files as a corpus, and logs what each filter removed. Returns the count of
/// files that could not be read, each of which it has named.
int64_t clean_corpus(const CleaningJob& job);

}  // namespace kronika::data
