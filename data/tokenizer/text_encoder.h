#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "data/tokenizer/added_tokens.h"
#include "data/tokenizer/tokenizer.h"
#include "data/tokenizer/word_splitter.h"

namespace kronika::data {

/// Encodes much text on one thread, remembering the ids of recent words in a table of fixed size.
class TextEncoder {
 public:
  /// The table has 2^`cache_bits` entries of 64 bytes.
  TextEncoder(Tokenizer tokenizer, SpecialText special_text, int cache_bits = 18);

  /// Appends the ids of `text`, which is UTF-8 and under 2 GiB.
  void append(std::string_view text, std::vector<int32_t>& ids);

 private:
  using Key = std::array<uint64_t, 3>;  // a word's bytes, zeros, and its length in the last byte
  struct alignas(64) Entry {
    Key key{};
    std::array<int32_t, 9> ids{};
    uint16_t count = 0;
    bool used_again = false;
  };

  void append_words(size_t first, size_t count, std::vector<int32_t>& ids);

  Tokenizer tokenizer_;
  SpecialText special_text_;
  WordSplitter words_;
  int hash_shift_;
  std::vector<Entry> cache_;
};

}  // namespace kronika::data
