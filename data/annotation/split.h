#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "data/annotation/read.h"
#include "data/annotation/write.h"

namespace kronika::data {

enum class SplitUnit { document, sentence };
std::string_view name_of(SplitUnit unit);

struct SplitJob {
  std::vector<Path> inputs;
  ReadOptions reading;
  WriteOptions writing;  // its output is the folder
  double dev = 0.1;      // shares of all words
  std::optional<double> test;
  std::optional<int> folds;
  int64_t seed = 0;
  /// If not given, documents where there are enough of them.
  std::optional<SplitUnit> by;

  void declare(Options& options);
};

struct SplitPart {
  Path file;  // within the folder
  size_t sentences = 0;
  size_t words = 0;
  size_t entities = 0;
};

/// Writes train, dev and test, or those of each fold in `fold-N/`, into a folder that appears whole. Documents with
/// one id stay together, and so do equal texts; each part keeps the order of the input.
std::vector<SplitPart> split_corpus(const SplitJob& job);

}  // namespace kronika::data
