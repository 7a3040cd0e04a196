#include "apps/command.h"
#include "data/corpus/cleaning/clean_corpus.h"

namespace kronika::apps {
namespace {

class CleanCorpus final : public Command {
 public:
  CleanCorpus() : Command("corpus", "Turn OCR pages into clean text for pretraining") { job_.declare(options); }

  ExitStatus run() override {
    for (const char* key : {"min_confidence", "min_lines", "like", "entropy"}) {
      require<UsageError>(!job_.no_filter || !options.given(key), "--no-filter cannot be combined with a filter");
    }
    require<UsageError>(job_.like || !options.given("min_likeness"), "--min-likeness needs --like");
    return status_after_skipping(data::clean_corpus(job_));
  }

 private:
  data::CleaningJob job_;
};

}  // namespace

std::unique_ptr<Command> corpus_command() { return std::make_unique<CleanCorpus>(); }

}  // namespace kronika::apps
