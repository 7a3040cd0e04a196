#include "data/annotation/split.h"

#include "apps/command.h"
#include "base/log.h"

namespace kronika::apps {
namespace {

class Split : public Command {
 public:
  Split() : Command("split", "Split annotated text into train, dev and test, or into folds") { job_.declare(options); }

  ExitStatus run() override {
    for (const data::SplitPart& part : data::split_corpus(job_)) {
      log_info("wrote {}: {} sentences, {} words, {} entities", (*job_.writing.output / part.file).string(),
               part.sentences, part.words, part.entities);
    }
    return ExitStatus::done;
  }

 private:
  data::SplitJob job_;
};

}  // namespace

std::unique_ptr<Command> split_command() { return std::make_unique<Split>(); }

}  // namespace kronika::apps
