#include "train/trainer.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/arithmetic.h"
#include "base/log.h"
#include "base/units.h"
#include "train/ranks/stop_signals.h"
#include "train/recorder.h"
#include "train/run/model_card.h"
#include "train/snapshot.h"

namespace kronika::train {
namespace {

constexpr int64_t kMaxBadSteps = 5;

/// One rank's run. Every rank holds the same state and takes the same turns; only the leader has a folder.
class Trainer {
 public:
  Trainer(Task& task, TrainSettings& settings, Ranks& ranks, RunState state)
      : task_(task),
        settings_(settings),
        ranks_(ranks),
        state_(std::move(state)),
        stepper_(task, settings.recipe, ranks, settings.micro_batch_size),
        schedule_{settings.recipe.learning_rate, settings.recipe.schedule, settings.recipe.warmup,
                  stepper_.sampler().total_steps()} {
    const nn::Hardware& hardware = ranks.hardware();
    settings.ranks.hardware = {hardware.device, hardware.precision, hardware.threads};
    settings.ranks.ranks = ranks.count();
    settings.micro_batch_size = stepper_.plan().micro_batch_size;
    settings.evaluate_every = settings.evaluate_every.value_or(ceil_div(schedule_.total_steps, 20));
    settings.log_every = settings.log_every.value_or(ceil_div(schedule_.total_steps, 20'000));
  }

  /// The leader loads them, and the others get them from it.
  void load_weights(std::optional<Checkpoint> checkpoint) {
    const kernels::Context& context = ranks_.context();
    if (checkpoint) {
      restore(*checkpoint, stepper_, task_.parameters(), context.stream());
      checkpoint.reset();
    } else if (ranks_.leads()) {
      task_.parameters().assign(context, task_.first_weights(Random(settings_.recipe.seed).at(Chance::weights)));
    }
    ranks_.broadcast(std::string());  // the others wait here, where waiting is no hang
    for (const Tensor& flat : stepper_.state()) ranks_.broadcast(flat);
    task_.parameters().refresh_working_copy(context);
    state_.choices = stepper_.choose_variants(state_.choices);
  }

  void lead(RunFolder& folder) {
    announce();
    recorder_.emplace(folder, task_, stepper_, ranks_, settings_, state_);
  }

  Outcome run() {
    while (state_.unreported || (state_.steps < schedule_.total_steps && !out_of_patience())) {
      if (state_.unreported ? report() : step()) continue;
      if (recorder_) recorder_->stop();
      return Outcome::stopped;
    }
    if (recorder_) recorder_->finish();
    return Outcome::finished;
  }

 private:
  StepHooks hooks(nn::Mode mode) { return recorder_ ? recorder_->hooks(mode) : StepHooks(); }

  bool out_of_patience() const {
    const int64_t waited = state_.steps - std::max(state_.best_step, policy_.frozen_updates);
    return policy_.patience_steps && state_.best_step > 0 && waited >= *policy_.patience_steps &&
           state_.steps % *settings_.evaluate_every == 0;
  }

  /// Returns false at a stop, as `report` does.
  bool step() {
    const Stopwatch clock;
    const double learning_rate = schedule_.learning_rate(state_.steps);
    const optim::Update update{state_.updates + 1, learning_rate, policy_.head_rate_factor, policy_.frozen_updates};
    const auto result = stepper_.train(state_.steps, update, hooks(nn::Mode::training));
    if (!result) return false;

    ++state_.steps;
    state_.unreported = {{"loss", result->loss},
                         {"learning_rate", learning_rate},
                         {"tokens_per_second", static_cast<double>(result->tokens) / clock.seconds()},
                         {"gradient_norm", result->gradient_norm},
                         {"epoch", stepper_.sampler().epochs_done(state_.steps)}};
    if (result->updated()) {
      ++state_.updates;
      state_.bad_in_a_row = 0;
    } else {
      (*state_.unreported)["skipped"] = 1;
      if (result->targets > 0) skip_bad_step();
    }
    return true;
  }

  void skip_bad_step() {
    ++state_.bad_in_a_row;
    if (!ranks_.leads()) return;  // the leader's failure ends every rank, with one message
    log_warning("step {} is skipped: its gradient is not finite", state_.steps);
    require(state_.bad_in_a_row < kMaxBadSteps,
            "the gradient was not finite in {} steps in a row, so the run ends; its checkpoints are from before that. "
            "A lower --learning-rate may help",
            state_.bad_in_a_row);
  }

  bool report() {
    Figures figures = *state_.unreported;
    const bool last = state_.steps == schedule_.total_steps;
    const bool evaluated =
        task_.sample_count(Split::validation) > 0 && (last || state_.steps % *settings_.evaluate_every == 0);
    if (evaluated) {
      std::optional<Evaluation> evaluation = task_.evaluate(stepper_, ranks_, hooks(nn::Mode::inference));
      if (!evaluation) return false;
      const double loss = evaluation->loss;
      require(std::isfinite(loss) || !last || !ranks_.leads(),
              "the last validation loss is not finite, so no model is written; a lower --learning-rate may help");
      figures.merge(evaluation->figures);
      const bool sound = std::isfinite(loss) && state_.bad_in_a_row == 0;
      if (sound && (state_.best_step == 0 || loss < state_.best_loss)) {
        state_.best_step = state_.steps;
        state_.best_loss = loss;
      }
    }
    state_.unreported.reset();
    if (recorder_) recorder_->record(figures, evaluated);
    return true;
  }

  void announce() const {
    const nn::Hardware& hardware = ranks_.hardware();
    const MemoryPlan& plan = stepper_.plan();
    const int64_t total = schedule_.total_steps;
    log_info("{} parameters; {} steps of {} samples, {} at a time, {:.3g} epochs; {} in {}{}, {} of memory",
             format_count(static_cast<double>(task_.parameters().count())), total, settings_.recipe.batch_size,
             plan.micro_batch_size, stepper_.sampler().epochs_done(total), ranks_.context().stream().info().name,
             name_of(hardware.precision),
             hardware.device == Device::cpu ? fmt::format(" on {} threads", hardware.threads) : "",
             format_bytes(static_cast<double>(plan.state_bytes + plan.activation_bytes)));
    if (state_.steps > 0) log_info("going on after step {}", state_.steps);
  }

  Task& task_;
  TrainSettings& settings_;
  Ranks& ranks_;
  Policy policy_ = task_.policy();
  RunState state_;
  Stepper stepper_;
  optim::Schedule schedule_;
  std::optional<Recorder> recorder_;
};

Outcome train_as_rank(Task& task, TrainSettings& settings, const Options& options,
                      const std::vector<std::string>& warnings, const Identity& identity, Ranks& ranks) {
  std::optional<RunFolder> folder;
  std::optional<Checkpoint> checkpoint;
  std::string start;  // empty if there is nothing to do
  if (ranks.leads()) {
    checkpoint = folder.emplace(settings.output).resume(identity, true);
    RunState fresh{.identity = identity};
    if (task.starts_trained()) fresh.unreported.emplace();
    if (folder->finished()) {
      log_info("this run is finished; its model is {}", folder->model_path().string());
    } else {
      start = (checkpoint ? checkpoint->state : fresh).serialize();
    }
  }
  start = ranks.broadcast(start);
  if (start.empty()) return Outcome::finished;
  RunState state = RunState::parse(start);
  const std::string changes = describe_changes(state.identity, identity);
  require(changes.empty(), "rank {} has other data or settings than rank 0: {}", ranks.index(), changes);

  Trainer trainer(task, settings, ranks, std::move(state));
  trainer.load_weights(std::exchange(checkpoint, std::nullopt));
  if (folder) {
    write_file_atomically(folder->config_path(), options.yaml());
    trainer.lead(*folder);
    for (const std::string& warning : warnings) {
      if (!warning.empty()) log_warning("{}", warning);
    }
  }
  return trainer.run();
}

}  // namespace

Identity run_identity(const Task& task, Recipe recipe) {
  Options options;
  recipe.declare(options);
  Identity identity = options.values();
  if (recipe.steps) identity.erase("epochs");
  identity.merge(task.config().describe());
  identity.merge(task.identity());
  return identity;
}

Outcome train(Task& task, TrainSettings& settings, const Options& options, const std::vector<std::string>& warnings) {
  catch_stop_signals();
  const Identity identity = run_identity(task, settings.recipe);
  return Ranks::run(
      settings.ranks, task.config(),
      [&](Ranks& ranks) {
        const Outcome outcome = train_as_rank(task, settings, options, warnings, identity, ranks);
        if (outcome != Outcome::finished || !ranks.leads()) return outcome;
        if (task.after_training(settings.output, ranks)) {
          write_model_card(settings.output, options);
          return outcome;
        }
        log_info("stopped by a signal; the model is written, and the same command does the rest");
        return Outcome::stopped;
      },
      [&] { RunFolder(settings.output).resume(identity, false); });
}

}  // namespace kronika::train
