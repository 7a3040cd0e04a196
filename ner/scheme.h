#pragma once

#include <string>
#include <vector>

#include "nn/word_classifier.h"

namespace kronika::ner {

constexpr int kMaxSpanWidths = 64;
constexpr int kMinWindowLength = 8;

/// What a model's outputs mean and how text is put to it: the part of config.json that is not the encoder's.
struct Scheme {
  nn::HeadConfig head;
  std::vector<std::string> classes;  // tags, or for spans the labels
  int max_length = 0;                // of a window, in tokens
  int context = 0;                   // tokens from neighbouring sentences, on each side
  /// Our own tags are IOB2, so `I-X` may only continue X. Others' may be of any scheme, and are left as they come.
  bool constrained = true;

  /// For these sorted entity labels.
  static Scheme for_labels(nn::Head head, const std::vector<std::string>& labels, int span_widths);
  /// The labels of its entities, sorted.
  std::vector<std::string> labels() const;
  /// Whether the model in `folder` labels entities at all.
  static bool is_in(const Path& folder);
  static Scheme read(const Path& folder, const nn::Config& config);
  /// Adds to the folder's config.json.
  void write(const Path& folder) const;
};

}  // namespace kronika::ner
