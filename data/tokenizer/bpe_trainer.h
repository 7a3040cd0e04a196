#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "data/tokenizer/definition.h"

namespace kronika::data {

/// The five special tokens and the bytes.
constexpr int kSmallestVocabularySize = 5 + 256;

struct WordCount {
  std::string word;
  int64_t count = 0;
};

/// Learns a RoBERTa tokenizer, with <s> <pad> </s> <unk> <mask> as ids 0 to 4. As in Hugging Face's trainer, the most
/// frequent pair merges first, and of equals the one with the lowest ids, so the order of `words` does not matter.
/// The vocabulary ends short of `vocabulary_size` when every word has become one token.
TokenizerDefinition learn_bpe(std::vector<WordCount> words, int vocabulary_size);

/// The steps of a cased BERT tokenizer, without a vocabulary.
TokenizerDefinition cased_wordpiece();

/// Learns its vocabulary by the same merges, as Hugging Face's trainer does. [PAD] [UNK] [CLS] [SEP] [MASK] are ids 0
/// to 4. Single characters take half the rest at most; a warning tells if some are left out.
TokenizerDefinition learn_wordpiece(std::vector<WordCount> words, int vocabulary_size);

}  // namespace kronika::data
