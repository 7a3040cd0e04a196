#include <cmath>

#include "apps/bench_figures.h"
#include "apps/command.h"
#include "train/benchmark.h"

namespace kronika::apps {
namespace {

class BenchPretrain final : public Command {
 public:
  BenchPretrain() : Command("bench pretrain", "Time the training step on made-up tokens") {
    settings_.declare(options);
    options.add("json", json_, "Print one JSON object");
  }

  ExitStatus run() override {
    return static_cast<ExitStatus>(
        train::benchmark_pretraining(settings_, [this](const auto& result) { print(result); }));
  }

 private:
  void print(const train::BenchmarkResult& result) const {
    Figures figures{{"tokens_per_second", std::llround(result.tokens_per_second)}};
    figures.update(figures_of(result.setup));
    figures["planned_bytes"] = result.planned_bytes;
    if (result.profile) figures.update(figures_of(*result.profile));
    print_figures(figures, json_);
  }

  train::BenchmarkSettings settings_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> bench_pretrain_command() { return std::make_unique<BenchPretrain>(); }

}  // namespace kronika::apps
