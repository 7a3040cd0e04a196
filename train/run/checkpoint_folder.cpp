#include "train/run/checkpoint_folder.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/log.h"
#include "base/stopwatch.h"

namespace kronika::train {
namespace fs = std::filesystem;

Path CheckpointFolder::path_of(int64_t step) const { return folder_ / fmt::format("step-{:08}.safetensors", step); }

std::vector<int64_t> CheckpointFolder::steps() const {
  std::vector<int64_t> found;
  if (!fs::exists(folder_)) return found;
  for (const auto& entry : fs::directory_iterator(folder_)) {
    const std::string name = entry.path().filename();
    const int64_t step = std::strtoll(name.c_str() + name.find('-') + 1, nullptr, 10);
    if (name == path_of(step).filename()) found.push_back(step);
  }
  std::ranges::sort(found);
  return found;
}

std::optional<Checkpoint> CheckpointFolder::newest(bool set_damaged_aside) const {
  std::vector<std::pair<Path, std::string>> damaged;
  const std::vector<int64_t> all = steps();
  for (const int64_t step : std::views::reverse(all)) {
    try {
      Checkpoint checkpoint = read_checkpoint(path_of(step));
      if (!set_damaged_aside) return checkpoint;
      for (const auto& [path, fault] : damaged) {
        log_warning("{}; this checkpoint is damaged, so that of step {} is used", fault, step);
        fs::rename(path, path.string() + ".damaged");
      }
      return checkpoint;
    } catch (const DamagedCheckpoint& failure) {
      damaged.emplace_back(path_of(step), failure.what());
    }
  }
  if (damaged.empty()) return std::nullopt;
  throw Error("{}; every checkpoint is damaged: restore one, or remove the run folder to start again",
              damaged.front().second);
}

void CheckpointFolder::save(Checkpoint checkpoint) {
  wait_until_saved();
  std::promise<void> copied;
  copied_ = copied.get_future();
  saved_ =
      std::async(std::launch::async, [this, checkpoint = std::move(checkpoint), copied = std::move(copied)]() mutable {
        const Stopwatch clock;
        // Local, so that a failure wakes the waiter too, and a GPU's copy is freed in either case.
        auto promise = std::move(copied);
        const Checkpoint content = std::move(checkpoint);
        try {
          write_checkpoint(path_of(content.state.steps), content, [&promise] { promise.set_value(); });
        } catch (const Error& failure) {
          throw Error("{}. Step {} is not saved; earlier checkpoints are intact", failure.what(), content.state.steps);
        }
        prune(content.state.best_step);
        return clock.seconds();
      });
}

void CheckpointFolder::wait_until_copied() {
  if (!saved_.valid()) return;
  copied_.wait();
  if (saved_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) wait_until_saved();
}

void CheckpointFolder::wait_until_saved() {
  if (saved_.valid()) save_seconds_ = std::max(save_seconds_.value_or(0), saved_.get());
}

void CheckpointFolder::prune(int64_t best_step) const {
  const std::vector<int64_t> all = steps();
  for (const int64_t step : all | std::views::reverse | std::views::drop(2)) {
    if (step != best_step) fs::remove(path_of(step));
  }
}

}  // namespace kronika::train
