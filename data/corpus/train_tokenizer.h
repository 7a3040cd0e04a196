#pragma once

#include "data/corpus/text_job.h"
#include "data/tokenizer/tokenizer.h"

namespace kronika::data {

enum class TrainedKind { bpe, wordpiece };
constexpr std::string_view name_of(TrainedKind kind) { return kind == TrainedKind::bpe ? "bpe" : "wordpiece"; }

struct TokenizerTraining : TextJob {
  int vocabulary_size = 52'000;
  bool add_prefix_space = false;
  TrainedKind kind = TrainedKind::bpe;
};

/// Learns byte-level BPE or cased WordPiece from a corpus and writes it as a Hugging Face folder.
Tokenizer train_tokenizer(const TokenizerTraining& job);

}  // namespace kronika::data
