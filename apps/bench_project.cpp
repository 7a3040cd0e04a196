#include <cmath>

#include "apps/bench_figures.h"
#include "apps/command.h"
#include "train/projection.h"

namespace kronika::apps {
namespace {

class BenchProject final : public Command {
 public:
  BenchProject() : Command("bench project", "Project a run's time on GPUs from its FLOP and byte counts") {
    settings_.declare(options);
    options.add("json", json_, "Print one JSON object");
  }

  ExitStatus run() override {
    const train::Projection projection = train::project(settings_);
    Figures figures{{"projected_tokens_per_second", std::llround(projection.tokens_per_second)},
                    {"tokens", std::llround(settings_.tokens)},
                    {"projected_hours", settings_.tokens / projection.tokens_per_second / 3600}};
    figures.update(figures_of(projection.setup));
    figures.update(figures_of(projection.profile));
    print_figures(figures, json_);
    return ExitStatus::done;
  }

 private:
  train::ProjectionSettings settings_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> bench_project_command() { return std::make_unique<BenchProject>(); }

}  // namespace kronika::apps
