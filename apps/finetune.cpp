#include "ner/finetune.h"

#include "apps/command.h"
#include "workflow/hub.h"

namespace kronika::apps {
namespace {

class Finetune final : public Command {
 public:
  Finetune() : Command("finetune", "Train a named-entity model, or go on with a stopped run") {
    takes_config = true;
    settings_.declare(options);
    options.add("json", json_, "Print the test scores as one JSON object");
  }

  ExitStatus run() override {
    settings_.model = workflow::resolve_model(settings_.model);
    settings_.complete(options);
    return static_cast<ExitStatus>(ner::finetune(
        settings_, [this](const ner::Report& report) { fmt::print("{}", json_ ? report.json() : report.table()); }));
  }

 private:
  ner::FinetuneSettings settings_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> finetune_command() { return std::make_unique<Finetune>(); }

}  // namespace kronika::apps
