#include "train/benchmark.h"

#include <algorithm>
#include <numeric>

#include "base/stopwatch.h"
#include "train/masked_lm_task.h"

namespace kronika::train {
namespace {

/// Full-length samples of evenly random tokens, with RoBERTa's five special ones first in the vocabulary.
class SyntheticTokens final : public TokenSource {
 public:
  static constexpr int32_t kBegin = 0;
  static constexpr int32_t kPadding = 1;
  static constexpr int32_t kEnd = 2;
  static constexpr int32_t kMask = 4;
  static constexpr int32_t kFirstOrdinary = 5;

  SyntheticTokens(int vocab_size, int length) : counts_(vocab_size), length_(length) {}

  int64_t size(Split split) const override { return split == Split::train ? 1 << 30 : 0; }
  void read(Split /*split*/, int64_t index, std::vector<int32_t>& ids) const override {
    ids.resize(length_);
    const Random random(index);
    for (int i = 0; i < length_; ++i) {
      ids[i] = kFirstOrdinary + static_cast<int32_t>(random.at(i).below(counts_.size() - kFirstOrdinary));
    }
    ids.front() = kBegin;
    ids.back() = kEnd;
  }
  int length() const override { return length_; }
  std::span<const int64_t> token_counts() const override { return counts_; }
  std::string fingerprint() const override { return "synthetic"; }
  data::Masker masker(const Objective& objective) const override {
    std::vector<int32_t> ordinary(counts_.size() - kFirstOrdinary);
    std::iota(ordinary.begin(), ordinary.end(), kFirstOrdinary);
    return {std::move(ordinary), kMask, objective.mask_rate};
  }
  const data::Tokenizer& tokenizer() const override { throw Error("made-up tokens have no tokenizer"); }

 private:
  std::vector<int64_t> counts_;
  int length_;
};

}  // namespace

void BenchmarkSettings::declare(Options& options) {
  model.declare(options);
  options.add("vocab_size", vocab_size, "Tokens in the vocabulary", {.low = 6});
  options.add("length", length, "Tokens in a sample", {.low = 3, .high = 1 << 16});
  options.add("batch_size", batch_size, "Samples in a step (default: 8 on the CPU, 512 on a GPU)", kBatchSizes);
  options.add("micro_batch_size", micro_batch_size, "Samples at once (default: the best of three)", kBatchSizes);
  options.add("warmup_steps", warmup_steps, "Steps before the timed ones", {.low = 0, .high = 1e6});
  options.add("steps", steps, "Timed steps, whose median counts", {.low = 1, .high = 1e6});
  ranks.declare(options);
}

std::optional<double> measure_tokens_per_second(Task& task, Stepper& stepper, const Ranks& ranks, int warmup_steps,
                                                int steps) {
  constexpr double kLearningRate = 1e-4;
  task.parameters().assign(ranks.context(), task.first_weights(Random(0)));
  std::vector<double> rates;
  for (int step = 0; step < warmup_steps + steps; ++step) {
    const Stopwatch clock;
    const auto result = stepper.train(step, {step + 1, kLearningRate});
    if (!result) return std::nullopt;
    require(std::isfinite(result->gradient_norm), "step {} gave a gradient that is not finite", step + 1);
    if (step >= warmup_steps) rates.push_back(static_cast<double>(result->tokens) / clock.seconds());
  }
  std::ranges::sort(rates);
  return (rates[rates.size() / 2] + rates[(rates.size() - 1) / 2]) / 2;
}

Outcome benchmark_pretraining(const BenchmarkSettings& settings,
                              const std::function<void(const BenchmarkResult&)>& report) {
  const nn::Config config = settings.model.resolve(settings.vocab_size, SyntheticTokens::kPadding, settings.length);
  require<UsageError>(settings.length <= config.max_length(), "the model takes {} tokens at most", config.max_length());
  return Ranks::run(settings.ranks, config, [&](Ranks& ranks) {
    const Recipe recipe{.batch_size = settings.batch_size.value_or(ranks.hardware().device == Device::cpu ? 8 : 512),
                        .steps = settings.warmup_steps + settings.steps};
    BenchmarkResult best{config, ranks.hardware(), ranks.context().stream().info().name, ranks.count(),
                         recipe.batch_size};
    std::vector<std::optional<int64_t>> sizes{settings.micro_batch_size};
    for (size_t tried = 0; tried < sizes.size(); ++tried) {
      MaskedLmTask task(config, std::make_unique<SyntheticTokens>(settings.vocab_size, settings.length), Objective());
      Stepper stepper(task, recipe, ranks, sizes[tried]);
      const auto rate = measure_tokens_per_second(task, stepper, ranks, settings.warmup_steps, settings.steps);
      if (!rate) return Outcome::stopped;
      const MemoryPlan& plan = stepper.plan();
      if (*rate > best.tokens_per_second) {
        best.tokens_per_second = *rate;
        best.plan = plan;
      }
      if (sizes[tried]) continue;
      if (plan.micro_batch_size > 1) sizes.emplace_back(plan.micro_batch_size / 2);
      const bool double_fits = plan.state_bytes + 2 * plan.activation_bytes < ranks.memory_bytes() * 3 / 4;
      if (double_fits && plan.micro_batch_size * ranks.count() < recipe.batch_size) {
        sizes.emplace_back(2 * plan.micro_batch_size);
      }
    }
    if (ranks.leads()) report(best);
    return Outcome::finished;
  });
}

}  // namespace kronika::train
