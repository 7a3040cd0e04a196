#include "apps/command.h"
#include "base/log.h"
#include "data/corpus/train_tokenizer.h"
#include "data/tokenizer/bpe_trainer.h"

namespace kronika::apps {
namespace {

class TokenizerTrain : public Command {
 public:
  TokenizerTrain() : Command("tokenizer train", "Learn a tokenizer from a corpus") {
    job_.declare(options);
    options.add_choice("kind", job_.kind, "Byte-level BPE as in RoBERTa, or cased WordPiece as in BERT",
                       {data::TrainedKind::bpe, data::TrainedKind::wordpiece});
    options.add("vocab_size", job_.vocabulary_size, "Tokens in all, the 5 special ones among them",
                {.low = data::kSmallestVocabularySize, .high = data::kMaxVocabularySize});
    options.add("add_prefix_space", job_.add_prefix_space, "Treat the first word of a text as if a space preceded it");
  }

  ExitStatus run() override {
    const int32_t size = data::train_tokenizer(job_).size();
    log_info("wrote {}: a vocabulary of {} tokens", job_.output.string(), size);
    return ExitStatus::done;
  }

 private:
  data::TokenizerTraining job_;
};

}  // namespace

std::unique_ptr<Command> tokenizer_train_command() { return std::make_unique<TokenizerTrain>(); }

}  // namespace kronika::apps
