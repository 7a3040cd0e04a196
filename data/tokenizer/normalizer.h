#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "data/tokenizer/aligned_text.h"
#include "data/tokenizer/definition.h"

namespace kronika::data {

class Rewriter;

/// Hugging Face's normalisers, one after another. Any thread may use it.
class Normalizer {
 public:
  using Buffers = std::array<AlignedText, 2>;

  explicit Normalizer(std::span<const NormalizerStep> steps);

  /// The result lies in `source` or in `buffers`.
  AlignedView apply(AlignedView source, Buffers& buffers) const;

 private:
  void add(const NormalizerStep& step);

  std::vector<std::function<void(Rewriter&)>> passes_;
};

}  // namespace kronika::data
