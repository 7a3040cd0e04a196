#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "data/tokenizer/added_tokens.h"
#include "data/tokenizer/normalizer.h"
#include "data/tokenizer/pre_tokenizer.h"
#include "data/tokenizer/tokenizer.h"
#include "data/tokenizer/word_splitter.h"

namespace kronika::data {

struct TextReading;

/// A token and the characters [begin, end) of the original text that it comes from, counted in code points.
struct PlacedToken {
  int32_t id = 0;
  uint32_t begin = 0;
  uint32_t end = 0;

  bool operator==(const PlacedToken&) const = default;
};

/// Encodes much text on one thread, remembering the ids of recent words in a table of fixed size.
class TextEncoder {
 public:
  /// The table has 2^`cache_bits` entries of 64 bytes.
  TextEncoder(Tokenizer tokenizer, SpecialText special_text, int cache_bits = 18);

  /// Appends the ids of `text`, which is UTF-8 and under 2 GiB.
  void append(std::string_view text, std::vector<int32_t>& ids);
  /// The same ids with Hugging Face's offsets. It remembers nothing, so it is slower.
  std::vector<PlacedToken> place(std::string_view text);

 private:
  using Key = std::array<uint64_t, 3>;  // a word's bytes, zeros, and its length in the last byte
  struct alignas(64) Entry {
    Key key{};
    std::array<int32_t, 9> ids{};
    uint16_t count = 0;
    bool used_again = false;
  };

  template <class OnWords, class OnToken>
  void split(AlignedView text, OnWords on_words, OnToken on_token);
  template <class Words>
  void append_words(const Words& words, std::vector<int32_t>& ids);
  template <class Words>
  void append_group(const Words& words, size_t first, size_t count, std::vector<int32_t>& ids);
  void place_word(AlignedView word, std::vector<PlacedToken>& tokens) const;
  void add_placed(int32_t id, AlignedView token, std::vector<PlacedToken>& tokens) const;

  Tokenizer tokenizer_;
  const TextReading* reading_;
  Normalizer::Buffers normalized_;
  PreTokenizer words_;
  WordSplitter byte_words_;  // within each of `words_`, for byte-level BPE
  int hash_shift_;
  std::vector<Entry> cache_;
};

}  // namespace kronika::data
