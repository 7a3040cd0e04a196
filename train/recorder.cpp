#include "train/recorder.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/log.h"
#include "base/units.h"
#include "train/snapshot.h"

namespace kronika::train {

Recorder::Recorder(RunFolder& folder, Task& task, const Stepper& stepper, Ranks& ranks, const TrainSettings& settings,
                   const RunState& state)
    : folder_(folder),
      task_(task),
      stepper_(stepper),
      ranks_(ranks),
      settings_(settings),
      state_(state),
      metrics_(folder.path(), state.steps - (state.unreported ? 1 : 0)),
      job_clock_(settings.time_limit_seconds),
      progress_("training", static_cast<double>(stepper.sampler().total_steps()), static_cast<double>(state.steps)),
      saved_(state.steps, state.unreported.has_value()) {
  if (const auto left = job_clock_.seconds_left()) {
    log_info("the time limit is {} away", format_duration(std::max(*left, 0.0)));
  }
}

StepHooks Recorder::hooks(nn::Mode mode) {
  return {.before_micro_batch = [this, mode](double share_done) { before_micro_batch(mode, share_done); },
          .on_stop = [this] { save(); },
          .before_update =
              [this] {
                step_seconds_ = since_step_start_.seconds();
                const Stopwatch stall;
                folder_.checkpoints().wait_until_copied();
                stalled_seconds_ += stall.seconds();
              }};
}

void Recorder::before_micro_batch(nn::Mode mode, double share_done) {
  const bool training = mode == nn::Mode::training;
  progress_.update(static_cast<double>(state_.steps) + (training ? share_done : 0), status_);

  // A step is begun only if it can end. One that is slower than those before it, or the first, is abandoned.
  const bool begins_step = training && share_done == 0;
  if (begins_step) since_step_start_.restart();
  const double work_seconds = begins_step ? step_seconds_ : share_done > 0 ? since_micro_batch_.seconds() : 0;
  since_micro_batch_.restart();
  constexpr double kSlowDiskBytesPerSecond = 50e6;  // until a save has been timed
  const double save_seconds = folder_.checkpoints().save_seconds().value_or(
      12 * static_cast<double>(task_.parameters().count()) / kSlowDiskBytesPerSecond);
  if (!ranks_.stop_requested() && !job_clock_.allows(work_seconds, save_seconds)) {
    out_of_time_ = true;
    ranks_.request_stop();
  }
}

void Recorder::record(const Figures& figures, bool evaluated) {
  const int64_t step = state_.steps;
  const int64_t total = stepper_.sampler().total_steps();
  if (evaluated || figures.contains("skipped") || step % *settings_.log_every == 0 || step == total) {
    metrics_.write(step, figures);
  }
  if (step > 0) {
    status_ = fmt::format("step {}/{}, loss {:.3f}, {} tokens/s", step, total, figures.at("loss"),
                          format_count(figures.at("tokens_per_second")));
  }
  if (evaluated) {
    std::string line = fmt::format("step {}/{}:", step, total);
    for (std::string_view separator = " "; auto [key, value] : figures) {
      if (!key.starts_with("validation_")) continue;
      std::string words = key.substr(separator == " " ? 0 : key.find('_') + 1);
      std::ranges::replace(words, '_', ' ');
      line += fmt::format("{}{} {:.3f}", std::exchange(separator, ", "), words, value);
    }
    log_line("", line);
  }

  // While steps fail, saves would push the last sound checkpoints out.
  const bool due = since_save_.seconds() >= settings_.checkpoint_interval_seconds || step == state_.best_step ||
                   (settings_.checkpoint_every && step % *settings_.checkpoint_every == 0);
  if (due && state_.bad_in_a_row == 0) save();
}

void Recorder::save() {
  const std::pair now(state_.steps, state_.unreported.has_value());
  if (state_.steps == 0 || now == saved_) return;
  const Stopwatch stall;
  folder_.lock().check();
  folder_.checkpoints().wait_until_saved();  // first, so that a GPU has one copy on the host at a time
  folder_.checkpoints().save({state_, snapshot(stepper_, task_.parameters(), ranks_.context().stream())});
  saved_ = now;
  since_save_.restart();
  stalled_seconds_ += stall.seconds();
}

void Recorder::stop() {
  save();
  folder_.checkpoints().wait_until_saved();
  log_info("stopped {} after step {}{}; run the same command to go on",
           out_of_time_ ? "by the time limit" : "by a signal", state_.steps,
           state_.steps > 0 ? ", which is saved" : "");
}

void Recorder::write_model(const Path& target, int64_t step) const {
  StagedFolder staged(target);
  task_.write_model(staged.path(), weights_of(read_checkpoint(folder_.checkpoints().path_of(step))));
  staged.commit();
}

void Recorder::finish() {
  const double training_seconds = progress_.seconds();
  const double stalled_seconds = stalled_seconds_;
  save();
  folder_.checkpoints().wait_until_saved();
  const int64_t best = state_.best_step;
  const bool take_best = best != 0 && task_.policy().model_is_best_step;
  if (take_best) {
    log_info("step {} of {} scored best, and gives the model", best, state_.steps);
  } else if (best != 0 && best != state_.steps) {
    try {
      write_model(folder_.best_model_path(), best);
      log_info("step {} had the lowest validation loss, {:.3f}; its model is {}", best, state_.best_loss,
               folder_.best_model_path().string());
    } catch (const Error& failure) {
      log_warning("{}; the model of the best step, {}, is not written", failure.what(), best);
    }
  }
  write_model(folder_.model_path(), take_best ? best : state_.steps);
  log_info("done in {}, of which checkpoints held training up for {:.2f} s; the model is {}",
           format_duration(training_seconds), stalled_seconds, folder_.model_path().string());
}

}  // namespace kronika::train
