#pragma once

#include <optional>

#include "data/corpus/text_job.h"
#include "data/corpus/token_store.h"

namespace kronika::data {

constexpr int kShortestLength = 3;
constexpr int kLongestLength = 1 << 20;
constexpr double kDefaultValidationShare = 0.005;

struct Preparation : TextJob {
  Path tokenizer;
  int length = 512;
  std::vector<Path> validation;            // the validation text, or else
  std::optional<double> validation_share;  // the share of samples that are held out
};

struct PreparedCounts {
  int64_t documents = 0;
  int64_t tokens = 0;  // of both parts, without begin and end tokens
  int64_t train_samples = 0;
  int64_t validation_samples = 0;
};

/// Streams a corpus into a token store. The paragraphs of a document are joined by line feeds, and its tokens are cut
/// into samples of `length`, the last one shorter.
PreparedCounts prepare(const Preparation& job);

}  // namespace kronika::data
