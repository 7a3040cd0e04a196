#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>

#include "base/random.h"
#include "data/corpus/train_tokenizer.h"
#include "tests/support/scratch.h"

namespace kronika::data {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::Scratch;

using Ids = std::vector<int32_t>;
using Strings = std::vector<std::string>;

inline Path demo_text() { return testing::source_path("examples/demo/chronicle.txt"); }

/// The folder of a tokenizer with 600 tokens, trained once on the demo's text.
inline Path demo_tokenizer_folder() {
  static const Scratch scratch;
  static const Tokenizer trained = train_tokenizer({{.inputs = {demo_text()}, .output = scratch / "tokenizer"}, 600});
  return scratch / "tokenizer";
}

inline const Tokenizer& demo_tokenizer() {
  static const Tokenizer tokenizer = Tokenizer::load(demo_tokenizer_folder());
  return tokenizer;
}

/// Up to `most` random picks from `pieces`, joined.
inline std::string random_text(Random random, const Strings& pieces, int most) {
  std::string text;
  for (uint64_t left = random.below(most + 1); left > 0; --left) text += pieces[random.at(left).below(pieces.size())];
  return text;
}

inline std::string repeated(const std::string& text, int times) {
  std::string whole;
  for (int i = 0; i < times; ++i) whole += text;
  return whole;
}

inline std::string replaced(std::string text, const std::string& from, const std::string& to) {
  require(text.find(from) != std::string::npos, "the text does not hold {}", from);
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

}  // namespace kronika::data
