#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "data/tokenizer/definition.h"

namespace kronika::data {

/// Cuts one word into tokens. Any thread may use it.
class WordModel {
 public:
  virtual ~WordModel() = default;

  /// Fills the start of `ids`, which has room for an id per byte of the word, and returns how many there are. Unless
  /// `ends` is empty, it has the same room and gets the byte at which each token ends.
  virtual size_t encode(std::string_view word, std::span<int32_t> ids, std::span<uint32_t> ends) const = 0;
};

/// These refer to `definition`. They give no id that is `barred`, a list by id, but for `unknown`.
std::unique_ptr<WordModel> make_wordpiece(const ModelDefinition& definition, int32_t unknown, std::vector<bool> barred);
std::unique_ptr<WordModel> make_unigram(const ModelDefinition& definition, int32_t unknown, std::vector<bool> barred);

}  // namespace kronika::data
