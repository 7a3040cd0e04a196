#pragma once

#include <string_view>

#include "data/tokenizer/definition.h"

namespace kronika::data {

/// Where a model puts its special tokens among SentencePiece's pieces.
enum class PieceLayout { xlm_roberta, camembert };

/// Reads the bytes of a SentencePiece model, Unigram or BPE. The special tokens are added but have no roles yet.
TokenizerDefinition read_sentencepiece(std::string_view bytes, PieceLayout layout);

}  // namespace kronika::data
