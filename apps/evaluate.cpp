#include "apps/command.h"
#include "ner/evaluation.h"
#include "workflow/hub.h"

namespace kronika::apps {
namespace {

class Evaluate final : public Command {
 public:
  Evaluate() : Command("evaluate", "Score a named-entity model on annotated corpora") {
    options.add("corpora", corpora_, "Each is scored on its own").positional().required();
    options.add("model", model_, "A model folder or hub name").required();
    options.add("json", json_, "Print one JSON object");
    reading_.declare(options);
    scoring_.declare(options);
    hardware_.declare(options);
  }

  ExitStatus run() override {
    const std::vector<ner::Corpus> corpora = ner::read_corpora(corpora_, reading_);
    ner::Tagger tagger(workflow::resolve_model(model_), hardware_);
    const ner::Report report = ner::evaluate(tagger, corpora, scoring_).value();
    fmt::print("{}", json_ ? report.json() : report.table());
    return ExitStatus::done;
  }

 private:
  std::vector<Path> corpora_;
  Path model_;
  bool json_ = false;
  data::ReadOptions reading_;
  ner::ScoreOptions scoring_;
  nn::HardwareRequest hardware_;
};

}  // namespace

std::unique_ptr<Command> evaluate_command() { return std::make_unique<Evaluate>(); }

}  // namespace kronika::apps
