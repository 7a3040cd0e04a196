#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "data/tokenizer/tokenizer.h"

namespace kronika::data {

class TextEncoder;

/// Encodes words one by one, on one thread, as Hugging Face does with `is_split_into_words`. Byte-level BPE sees a
/// space before each word, and the text of a special token, such as "<s>", stays ordinary text.
class WordEncoder {
 public:
  explicit WordEncoder(const Tokenizer& tokenizer);
  ~WordEncoder();
  WordEncoder(WordEncoder&&) noexcept;
  WordEncoder& operator=(WordEncoder&&) noexcept;

  /// Appends at least one id: the unknown token stands for a word of which normalising leaves nothing.
  void encode(std::string_view word, std::vector<int32_t>& ids);

 private:
  std::unique_ptr<TextEncoder> encoder_;
  int32_t unknown_;
};

}  // namespace kronika::data
