#pragma once

// Measures of a page's text by its characters.

#include <string_view>
#include <unordered_map>

#include "base/files.h"

namespace kronika::data {

/// The entropy of the text's characters, in bits. Noise has much of it, and tables and rules have little.
double character_entropy(std::string_view text);

/// Tells how much a text is like a sample: how much better the sample's trigrams of letters predict it than the
/// sample's single letters do. The sample itself, with each trigram left out in turn, has 1. Other languages and noise
/// are near or below 0.
class LanguageSample {
 public:
  /// Reads the first 4 MB of text in a file, folder or archive.
  explicit LanguageSample(const Path& path);

  double likeness(std::string_view text) const;

 private:
  /// The mean gain in nats, with `left_out` taken off each count.
  double gain(std::u16string_view letters, int left_out) const;

  std::unordered_map<uint64_t, int> counts_;  // of runs of up to three letters
  int letters_ = 0;
  double own_gain_ = 0;
};

}  // namespace kronika::data
