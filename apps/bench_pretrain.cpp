#include <cmath>

#include "apps/command.h"
#include "base/json.h"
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
    const nlohmann::ordered_json figures{{"tokens_per_second", std::llround(result.tokens_per_second)},
                                         {"layers", result.config.layers},
                                         {"hidden_size", result.config.hidden_size},
                                         {"vocab_size", result.config.vocab_size},
                                         {"length", settings_.length},
                                         {"dropout", result.config.hidden_dropout},
                                         {"batch_size", result.batch_size},
                                         {"micro_batch_size", result.plan.micro_batch_size},
                                         {"device", name_of(result.hardware.device)},
                                         {"device_name", result.device_name},
                                         {"precision", name_of(result.hardware.precision)},
                                         {"threads", result.hardware.threads},
                                         {"ranks", result.ranks},
                                         {"planned_bytes", result.plan.state_bytes + result.plan.activation_bytes}};
    if (json_) return fmt::print("{}\n", figures.dump());
    for (const auto& [key, value] : figures.items()) {
      fmt::print("{:<18} {}\n", key, value.is_string() ? value.get<std::string>() : value.dump());
    }
  }

  train::BenchmarkSettings settings_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> bench_pretrain_command() { return std::make_unique<BenchPretrain>(); }

}  // namespace kronika::apps
