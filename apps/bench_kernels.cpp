#include "apps/bench_figures.h"
#include "apps/command.h"
#include "train/benchmark.h"

namespace kronika::apps {
namespace {

class BenchKernels final : public Command {
 public:
  BenchKernels()
      : Command("bench kernels", "Time each operation of a training step alone, beside the device's limits") {
    settings_.declare(options);
    options.add("json", json_, "Print one JSON object");
  }

  ExitStatus run() override {
    return static_cast<ExitStatus>(train::benchmark_kernels(settings_, [this](const auto& setup, const auto& profile) {
      Figures figures = figures_of(setup);
      figures.update(figures_of(profile));
      print_figures(figures, json_);
    }));
  }

 private:
  train::KernelBenchmarkSettings settings_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> bench_kernels_command() { return std::make_unique<BenchKernels>(); }

}  // namespace kronika::apps
