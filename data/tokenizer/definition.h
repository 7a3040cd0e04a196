#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "data/tokenizer/tokenizer.h"
#include "data/tokenizer/vocabulary.h"

namespace kronika::data {

/// A token that is found in the text before the text is split into words. The switches are Hugging Face's.
struct AddedToken {
  std::string content;
  int32_t id = 0;
  bool special = true;
  bool lstrip = false;       // takes the white space before it
  bool rstrip = false;       // takes the white space after it
  bool single_word = false;  // not within a word
  bool normalized = false;   // looked for in the normalised text that the others leave
};

/// One of Hugging Face's normalisers. `replace_spaces` is its Replace with the expression " {2,}".
struct NormalizerStep {
  enum class Kind { bert, nfc, nfd, nfkc, nfkd, lowercase, strip_accents, strip, replace, replace_spaces, precompiled };

  Kind kind = Kind::bert;
  bool clean_text = true;      // bert
  bool pad_chinese = true;     // bert
  bool strip_accents = false;  // bert
  bool lowercase = false;      // bert
  bool left = true;            // strip
  bool right = true;           // strip
  std::string pattern;         // replace
  std::string content;         // the replacement, or the precompiled character map
};

/// What stands for a space in SentencePiece's tokens.
constexpr std::string_view kMetaspace = "▁";

/// One of Hugging Face's pre-tokenizers. ByteLevel is not among them: it is the last step of byte-level BPE.
struct SplitStep {
  enum class Kind { bert, whitespace, whitespace_split, metaspace };

  Kind kind = Kind::bert;
  bool prepend = true;  // metaspace
  bool split = true;    // metaspace
};

enum class ModelKind { byte_bpe, character_bpe, wordpiece, unigram };

/// How one word becomes tokens.
struct ModelDefinition {
  ModelKind kind = ModelKind::byte_bpe;
  Vocabulary vocabulary;                                    // for byte-level BPE, spelled in the byte alphabet
  std::vector<std::pair<std::string, std::string>> merges;  // BPE; the first is applied first
  bool fuse_unknown = false;                                // character BPE: a run of unknown characters is one token
  std::string continuation = "##";                          // WordPiece: starts every token of a word but the first
  size_t longest_word = 100;                                // WordPiece, in characters; a longer one is unknown
  std::vector<double> scores;                               // Unigram: log probabilities, by id
};

/// What a tokenizer's files say, whichever form they have.
struct TokenizerDefinition {
  std::vector<NormalizerStep> normalizer;
  std::vector<SplitStep> pre_tokenizer;
  ModelDefinition model;
  std::vector<AddedToken> added_tokens;  // those of `special` among them
  SpecialTokens special;
  bool add_prefix_space = false;  // byte-level BPE
  bool trim_offsets = true;       // byte-level BPE: a token's offsets leave out its spaces

  bool has_metaspace() const {
    return !pre_tokenizer.empty() && pre_tokenizer.back().kind == SplitStep::Kind::metaspace;
  }
};

}  // namespace kronika::data
