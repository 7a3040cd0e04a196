#include <unistd.h>

#include "apps/command.h"
#include "base/environment.h"
#include "ner/highlight.h"
#include "ner/tag_files.h"
#include "workflow/hub.h"

namespace kronika::apps {
namespace {

class Tag final : public Command {
 public:
  Tag() : Command("tag", "Find the named entities of texts, OCR pages and whole archives") {
    options.add("inputs", job_.inputs, "Files, folders or archives (default: standard input)").positional();
    options.add("model", model_, "A model folder or hub name").required();
    options.add("highlight", highlight_, "Print the text with its entities marked, as on a terminal");
    job_.writing.declare(options);
    data::add_input_format_option(options, job_.input_format);
    options.bind("shard", job_.shard, "Tag only one of N parts of the input, for job arrays", "I/N",
                 &data::Shard::parse, [](const data::Shard& shard) { return shard.text(); });
    options.add_duration("checkpoint_interval", job_.checkpoint_seconds,
                         "How often to record how far the output has come");
    job_.hardware.declare(options);
  }

  ExitStatus run() override {
    if (job_.inputs.empty()) job_.inputs.emplace_back(kStandardInput);
    const bool terminal = isatty(STDOUT_FILENO) != 0;
    const bool for_reading = !job_.writing.format && !job_.writing.output;
    require<UsageError>(for_reading || !highlight_, "--highlight cannot be combined with --format or --output");
    if (highlight_ || (for_reading && terminal)) {
      job_.show = [terminal](const data::Document& document) {
        fmt::print("{}{}", terminal ? "\r\033[K" : "",
                   ner::highlight(document, terminal && !environment_text("NO_COLOR")));
      };
    }
    job_.model = workflow::resolve_model(model_);
    job_.writing.model = workflow::model_name(model_);
    const ner::TagOutcome outcome = ner::tag_files(job_);
    return outcome.stopped ? ExitStatus::stopped : status_after_skipping(outcome.skipped);
  }

 private:
  Path model_;
  bool highlight_ = false;
  ner::TagJob job_;
};

}  // namespace

std::unique_ptr<Command> tag_command() { return std::make_unique<Tag>(); }

}  // namespace kronika::apps
