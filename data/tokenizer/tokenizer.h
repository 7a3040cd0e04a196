#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"

namespace kronika::data {

/// The ids of the tokens that have a role, as the tokenizer's files name them.
struct SpecialTokens {
  int32_t begin = 0;
  int32_t end = 0;
  int32_t padding = 0;
  int32_t unknown = 0;
  int32_t mask = 0;
};

struct TokenizerDefinition;

/// Turns text into the ids that Hugging Face gives for the same files. Immutable, so copies are cheap and any thread
/// may use one.
class Tokenizer {
 public:
  explicit Tokenizer(TokenizerDefinition definition);

  /// Reads tokenizer.json, or else vocab.json with merges.txt, vocab.txt or a SentencePiece model, and the
  /// configuration beside them.
  static Tokenizer load(const Path& folder);
  /// Writes its files into an existing folder. `max_length` is the longest input of the model, in tokens.
  void save(const Path& folder, int max_length) const;

  /// Adds no begin or end token. Added tokens in the text, such as "<mask>", are recognised.
  std::vector<int32_t> encode(std::string_view text) const;
  /// Always valid UTF-8: a part of a character becomes U+FFFD, and an id without a token gives nothing.
  std::string decode(std::span<const int32_t> ids) const;

  /// The highest id + 1.
  int32_t size() const;
  const SpecialTokens& special() const;
  /// Every id that exists and is not special, ascending.
  std::vector<int32_t> ordinary_ids() const;
  /// By id: the token goes on with the word of the token before it.
  std::vector<bool> continues_word() const;
  bool is_wordpiece() const;
  /// Only such a tokenizer has tokens for white space, and decodes every text exactly.
  bool is_byte_level() const;
  /// One that gives the first word of a text the ids that the word has after a space.
  Tokenizer with_prefix_space() const;
  /// Equal for tokenizers that give the same ids, whichever files they were read from.
  std::string fingerprint() const;

 private:
  friend class TextEncoder;
  struct Parts;
  std::shared_ptr<const Parts> parts_;
  bool add_prefix_space_;  // in place of the definition's
};

}  // namespace kronika::data
