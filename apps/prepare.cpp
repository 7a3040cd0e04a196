#include "data/corpus/prepare.h"

#include "apps/command.h"
#include "base/log.h"
#include "workflow/hub.h"

namespace kronika::apps {
namespace {

class Prepare : public Command {
 public:
  Prepare() : Command("prepare", "Turn a corpus into the token store that pretraining reads") {
    job_.declare(options);
    options.add("tokenizer", job_.tokenizer, "The folder of a tokenizer or of a model, or a name on the hub")
        .required();
    options.add("length", job_.length, "The most tokens in a sample, with its begin and end tokens",
                {.low = data::kShortestLength, .high = data::kLongestLength});
    options.add("validation", job_.validation, "Files or folders to validate on, in place of a share of the corpus");
    options.add("validation_share", job_.validation_share, "The share of samples to hold out (default: 0.005)",
                {.low = 0, .high = 0.5, .excludes_low = true});
  }

  ExitStatus run() override {
    job_.tokenizer = workflow::resolve_tokenizer(job_.tokenizer);
    const data::PreparedCounts counts = data::prepare(job_);
    log_info("wrote {}: {} documents, {} tokens, {} training and {} validation samples", job_.output.string(),
             counts.documents, counts.tokens, counts.train_samples, counts.validation_samples);
    return ExitStatus::done;
  }

 private:
  data::Preparation job_;
};

}  // namespace

std::unique_ptr<Command> prepare_command() { return std::make_unique<Prepare>(); }

}  // namespace kronika::apps
