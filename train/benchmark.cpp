#include "train/benchmark.h"

#include "base/stopwatch.h"
#include "kernels/timer.h"

namespace kronika::train {
namespace {

void start_afresh(Task& task, Stepper& stepper, const Ranks& ranks) {
  task.parameters().assign(ranks.context(), task.first_weights(Random(0)));
  stepper.choose_variants();
}

std::optional<StepResult> take_step(Stepper& stepper, int step) {
  constexpr double kLearningRate = 1e-4;
  const auto result = stepper.train(step, {step + 1, kLearningRate});
  require(!result || std::isfinite(result->gradient_norm), "step {} gave a gradient that is not finite", step + 1);
  return result;
}

Setup setup_of(const Workload& workload, const Stepper& stepper, const Ranks& ranks) {
  return {.config = workload.config(),
          .length = workload.length,
          .batch_size = stepper.sampler().batch(0).count(),
          .micro_batch_size = stepper.plan().micro_batch_size,
          .hardware = ranks.hardware(),
          .device_name = ranks.context().stream().info().name,
          .ranks = ranks.count()};
}

kernels::Limits measure_limits(const Ranks& ranks) {
  return {kernels::measure_copy_rate(ranks.context()),
          kernels::measure_product_rate(ranks.context(), ranks.hardware().precision)};
}

}  // namespace

void BenchmarkSettings::declare(Options& options) {
  workload.declare(options);
  options.add("warmup_steps", warmup_steps, "Steps before the timed ones", {.low = 0, .high = 1e6});
  options.add("steps", steps, "Timed steps, whose median counts", {.low = 1, .high = 1e6});
  options.add("profile", profile, "Also time each operation within one more step");
  ranks.declare(options);
}

void KernelBenchmarkSettings::declare(Options& options) {
  workload.declare(options);
  options.add("repeats", repeats, "Timed runs of each operation, whose median counts", {.low = 1, .high = 1e6});
  hardware.declare(options);
}

std::optional<double> measure_tokens_per_second(Task& task, Stepper& stepper, const Ranks& ranks, int warmup_steps,
                                                int steps) {
  start_afresh(task, stepper, ranks);
  std::vector<double> rates;
  for (int step = 0; step < warmup_steps + steps; ++step) {
    const Stopwatch clock;
    const auto result = take_step(stepper, step);
    if (!result) return std::nullopt;
    if (step >= warmup_steps) rates.push_back(static_cast<double>(result->tokens) / clock.seconds());
  }
  return kernels::median(std::move(rates));
}

Outcome benchmark_pretraining(const BenchmarkSettings& settings,
                              const std::function<void(const BenchmarkResult&)>& report) {
  const Workload& workload = settings.workload;
  return Ranks::run(settings.ranks, workload.config(), [&](Ranks& ranks) {
    const int steps = settings.warmup_steps + settings.steps;
    const Recipe recipe = workload.recipe(ranks.hardware().device, steps + 1);
    const kernels::Limits limits = settings.profile ? measure_limits(ranks) : kernels::Limits();
    BenchmarkResult best;
    std::vector<std::optional<int64_t>> sizes{workload.micro_batch_size};
    for (size_t tried = 0; tried < sizes.size(); ++tried) {
      MaskedLmTask task = workload.task();
      Stepper stepper(task, recipe, ranks, sizes[tried]);
      const auto rate = measure_tokens_per_second(task, stepper, ranks, settings.warmup_steps, settings.steps);
      if (!rate) return Outcome::stopped;
      const MemoryPlan& plan = stepper.plan();
      BenchmarkResult result{setup_of(workload, stepper, ranks), plan.state_bytes + plan.activation_bytes, *rate};
      if (settings.profile) {
        bool stopped = false;
        result.profile = profile_in_place(ranks.context(), limits, [&] { stopped = !take_step(stepper, steps); });
        if (stopped) return Outcome::stopped;
      }
      if (*rate > best.tokens_per_second) best = std::move(result);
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

Outcome benchmark_kernels(const KernelBenchmarkSettings& settings,
                          const std::function<void(const Setup&, const Profile&)>& report) {
  const Workload& workload = settings.workload;
  return Ranks::run({.hardware = settings.hardware, .ranks = 1}, workload.config(), [&](Ranks& ranks) {
    const kernels::Limits limits = measure_limits(ranks);
    MaskedLmTask task = workload.task();
    Stepper stepper(task, workload.recipe(ranks.hardware().device, 1), ranks, workload.micro_batch_size);
    start_afresh(task, stepper, ranks);
    const Profile profile = profile_alone(ranks.context(), limits, settings.repeats, [&] { take_step(stepper, 0); });
    report(setup_of(workload, stepper, ranks), profile);
    return Outcome::finished;
  });
}

}  // namespace kronika::train
