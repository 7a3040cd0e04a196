#include "ner/score.h"

#include <cstdio>

#include "apps/command.h"
#include "data/annotation/read.h"

namespace kronika::apps {
namespace {

class Score : public Command {
 public:
  Score() : Command("score", "Score predicted entities against gold ones, or two annotators against each other") {
    options.add("gold", gold_, "An annotated file, folder or archive").positional().required();
    options.add("predicted", predicted_, "The same text, in any format").positional().required();
    options.add("json", json_, "Print the result as JSON");
    scoring_.declare(options);
    reading_.declare(options);
  }

  ExitStatus run() override {
    const std::vector<data::Document> gold = data::read_documents(gold_, reading_);
    const ner::Scores scores = ner::score(gold, data::read_documents(predicted_, reading_), scoring_);
    ner::warn_of_unshared_types(scores);
    std::fputs((json_ ? ner::format_scores_as_json(scores) : ner::format_scores(scores)).c_str(), stdout);
    return ExitStatus::done;
  }

 private:
  Path gold_;
  Path predicted_;
  bool json_ = false;
  ner::ScoreOptions scoring_;
  data::ReadOptions reading_;
};

}  // namespace

std::unique_ptr<Command> score_command() { return std::make_unique<Score>(); }

}  // namespace kronika::apps
