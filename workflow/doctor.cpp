#include "workflow/doctor.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "base/environment.h"
#include "base/units.h"
#include "train/benchmark.h"
#include "train/ranks/launcher.h"
#include "train/run/checkpoint_folder.h"
#include "train/trainer.h"
#include "workflow/hub.h"
#include "workflow/self_test.h"

namespace kronika::workflow {
namespace fs = std::filesystem;
namespace {

void print_row(std::string_view verdict, std::string_view check, std::string_view text) {
  fmt::print("{:<5} {:<11} {}\n", verdict, check, text);
  std::fflush(stdout);
}

std::string bytes_text(int64_t bytes) { return format_bytes(static_cast<double>(bytes)); }

std::string describe_machine() {
  const DeviceInfo cpu = describe_cpu();
  return fmt::format("{}: {}, {} cores and {} granted; kronika {} {} CUDA", host_name(), cpu.name, granted_cores(),
                     bytes_text(cpu.memory_bytes), kVersion, kBuiltWithCuda ? "with" : "without");
}

std::string describe_gpus() {
  const GpuSurvey survey = survey_gpus();
  if (survey.gpus.empty()) return "none: " + survey.problem;
  std::string text = "the driver runs CUDA " + survey.driver_version;
  for (const DeviceInfo& gpu : survey.gpus) {
    text += fmt::format("; {} (sm_{}, {})", gpu.name, gpu.compute_capability, bytes_text(gpu.memory_bytes));
  }
  return text;
}

/// On average, with begin and end.
double tokens_per_sample(const train::MaskedLmTask& task) {
  const auto counts = task.source().token_counts();
  return 2 + std::accumulate(counts.begin(), counts.end(), 0.0) /
                 static_cast<double>(task.sample_count(train::Split::train));
}

std::string describe_data(const train::MaskedLmTask& task) {
  const int64_t samples = task.sample_count(train::Split::train);
  return fmt::format("{} training samples ({} tokens) and {} for validation; a tokenizer of {} ids; checksums match",
                     samples, format_count(tokens_per_sample(task) * static_cast<double>(samples)),
                     task.sample_count(train::Split::validation), task.source().token_counts().size());
}

std::string check_disk(const Path& output, int64_t parameters) {
  Path folder = fs::absolute(output);
  while (!fs::exists(folder)) folder = folder.parent_path();
  if (access(folder.c_str(), W_OK) != 0) throw_file_error("write", folder);
  const int64_t needed = parameters * (4 * 12 + 2 * 4);  // three checkpoints, one being written, and two models
  const auto available = static_cast<int64_t>(fs::space(folder).available);
  const std::string text = fmt::format("the run needs up to {}, and {} has {} free", bytes_text(needed),
                                       folder.string(), bytes_text(available));
  require(needed < available, "{}", text);
  return text + "; a quota may allow less";
}

std::string check_resuming(const train::PretrainSettings& settings, const train::Task& task) {
  const auto checkpoint = train::CheckpointFolder(settings.training.output / "checkpoints").newest(false);
  if (!checkpoint) return "a new run";
  const std::string changes =
      train::describe_changes(checkpoint->state.identity, train::run_identity(task, settings.training.recipe));
  require(changes.empty(), "the folder holds a run with other settings: {}", changes);
  return fmt::format("goes on after step {}", checkpoint->state.steps);
}

/// Times real steps of a few micro-batches. Such short steps spend a larger share on the update, so the estimate errs
/// on the long side.
train::Outcome rehearse(train::MaskedLmTask& task, const train::TrainSettings& settings, train::Ranks& ranks) {
  train::Recipe recipe = settings.recipe;
  const double tokens =
      static_cast<double>(recipe.total_samples(task.sample_count(train::Split::train))) * tokens_per_sample(task);
  const train::MemoryPlan plan = train::allocate_and_plan(task, ranks, recipe.batch_size, settings.micro_batch_size);
  if (ranks.leads()) {
    print_row(
        "ok", "memory",
        fmt::format("micro-batches of {}: {} of state and {} of activations, in {}", plan.micro_batch_size,
                    bytes_text(plan.state_bytes), bytes_text(plan.activation_bytes), bytes_text(ranks.memory_bytes())));
  }
  const int micro_batches = ranks.hardware().device == Device::cuda ? 4 : 1;
  recipe.batch_size = std::min(recipe.batch_size, micro_batches * plan.micro_batch_size * ranks.count());
  recipe.steps = 3;
  train::Stepper stepper(task, recipe, ranks, plan.micro_batch_size);
  const std::optional<double> rate = train::measure_tokens_per_second(task, stepper, ranks, 1, 2);
  if (!rate) return train::Outcome::stopped;
  if (ranks.leads()) {
    print_row("ok", "run time",
              fmt::format("about {} for {} tokens, projected from {} tokens/s in two short steps",
                          format_duration(tokens / *rate), format_count(tokens), format_count(*rate)));
  }
  return train::Outcome::finished;
}

train::Outcome check_devices(train::MaskedLmTask* task, const train::TrainSettings& settings, train::Ranks& ranks) {
  const auto report = [&ranks](std::string_view check, const std::string& text) {
    if (ranks.leads()) print_row("ok", check, text);
  };
  report("kernels", fmt::format("a bf16 training step on the {} is within {:.1f}% of fp32 on the CPU",
                                ranks.context().stream().info().name, 100 * self_test(ranks.context())));
  const bool on_gpu = ranks.hardware().device == Device::cuda;
  if (on_gpu || ranks.count() > 1) {
    report("all-reduce", fmt::format("{} gives right sums at {}/s; ranks: {}", on_gpu ? "NCCL" : "MPI",
                                     format_bytes(ranks.test_all_reduce()), ranks.count()));
  } else {
    report("all-reduce", "not needed by one rank on the CPU");
  }
  return task != nullptr ? rehearse(*task, settings, ranks) : train::Outcome::finished;
}

}  // namespace

bool doctor(train::PretrainSettings settings) {
  // The ranks that this process starts come through here too, and leave the printing of these checks to it.
  const bool prints = !train::launched_by_kronika();
  bool healthy = true;
  const auto check = [&](std::string_view name, const std::function<std::string()>& describe) {
    try {
      const std::string text = describe();
      if (prints && !text.empty()) print_row("ok", name, text);
    } catch (const std::exception& failure) {
      if (prints) print_row("FAIL", name, failure.what());
      healthy = false;
    }
  };

  check("machine", describe_machine);
  check("GPUs", describe_gpus);
  std::unique_ptr<train::MaskedLmTask> task;
  if (settings.from) check("model", [&] { return (*settings.from = resolve_model(*settings.from)).string(); });
  if (!settings.data.empty() && (!settings.from || fs::is_directory(*settings.from)))
    check("data", [&] { return describe_data(*(task = train::make_pretraining_task(settings))); });
  if (task && prints) {
    const std::string advice = train::advice_on_updates(settings, *task);
    if (!advice.empty()) print_row("warn", "recipe", advice);
    const Path& output = settings.training.output;
    check("disk", [&] { return check_disk(output.empty() ? "." : output, task->parameters().count()); });
    if (!output.empty()) check("run folder", [&] { return check_resuming(settings, *task); });
  }

  const auto on_ranks = [&] {
    const train::Outcome outcome =
        train::Ranks::run(settings.training.ranks, task ? task->config() : nn::Config(),
                          [&](train::Ranks& ranks) { return check_devices(task.get(), settings.training, ranks); });
    require(outcome == train::Outcome::finished, "interrupted");
    return std::string();
  };
  if (!prints) return on_ranks().empty();
  check("devices", on_ranks);
  return healthy;
}

}  // namespace kronika::workflow
