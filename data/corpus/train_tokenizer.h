#pragma once

#include "data/corpus/text_job.h"
#include "data/tokenizer/tokenizer.h"

namespace kronika::data {

struct TokenizerTraining : TextJob {
  int vocabulary_size = 52'000;
  bool add_prefix_space = false;
};

/// Learns byte-level BPE from a corpus and writes it as a Hugging Face folder.
Tokenizer train_tokenizer(const TokenizerTraining& job);

}  // namespace kronika::data
