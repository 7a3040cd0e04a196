#pragma once

#include <array>
#include <string_view>

#include "data/tokenizer/definition.h"

namespace kronika::data {

constexpr std::string_view kTokenizerFile = "tokenizer.json";
constexpr std::string_view kTokenizerConfigFile = "tokenizer_config.json";
constexpr std::string_view kVocabularyFile = "vocab.json";
constexpr std::string_view kMergesFile = "merges.txt";
constexpr std::string_view kWordListFile = "vocab.txt";
constexpr std::string_view kSentencePieceFile = "sentencepiece.bpe.model";
/// What `write_tokenizer_files` may write.
constexpr std::array kTokenizerFiles{kTokenizerFile, kTokenizerConfigFile, kVocabularyFile, kMergesFile, kWordListFile};

/// Reads a Hugging Face folder, as Transformers 4 or 5 or the tokenizers library saves it.
TokenizerDefinition read_tokenizer_files(const Path& folder);
void write_tokenizer_files(const TokenizerDefinition& definition, const Path& folder, int max_length);

}  // namespace kronika::data
