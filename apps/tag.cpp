#include <unistd.h>

#include "apps/command.h"
#include "base/environment.h"
#include "base/lines.h"
#include "data/annotation/write.h"
#include "ner/highlight.h"
#include "ner/tag_files.h"
#include "workflow/hub.h"

namespace kronika::apps {
namespace {

class Tag final : public Command {
 public:
  Tag() : Command("tag", "Find the named entities of texts") {
    options.add("inputs", inputs_, "Text or CoNLL files, folders or archives (default: standard input)").positional();
    options.add("model", model_, "A model folder or hub name").required();
    options.add("highlight", highlight_, "Print the text with its entities marked, as on a terminal");
    writing_.declare(options);
    data::add_format_option(options, "input_format", reading_.input_format, "(default: recognised in each file)");
    hardware_.declare(options);
  }

  ExitStatus run() override {
    if (inputs_.empty()) inputs_.emplace_back(kStandardInput);
    const bool for_reading = !writing_.format && !writing_.output;
    require<UsageError>(for_reading || !highlight_, "--highlight cannot be combined with --format or --output");
    std::optional<data::DocumentWriter> writer;
    if (!highlight_ && !(for_reading && isatty(STDOUT_FILENO) != 0)) writer.emplace(writing_);

    ner::Tagger tagger(workflow::resolve_model(model_), hardware_);
    ner::tag_files(tagger, inputs_, reading_, [&writer](const data::Document& document) {
      if (writer) return writer->write(document);
      const bool terminal = isatty(STDOUT_FILENO) != 0;
      fmt::print("{}{}", terminal ? "\r\033[K" : "",
                 ner::highlight(document, terminal && !environment_text("NO_COLOR")));
    });
    if (writer) writer->finish();
    return ExitStatus::done;
  }

 private:
  std::vector<Path> inputs_;
  Path model_;
  bool highlight_ = false;
  data::ReadOptions reading_;
  data::WriteOptions writing_;
  nn::HardwareRequest hardware_;
};

}  // namespace

std::unique_ptr<Command> tag_command() { return std::make_unique<Tag>(); }

}  // namespace kronika::apps
