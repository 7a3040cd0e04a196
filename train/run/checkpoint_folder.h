#pragma once

#include <future>
#include <vector>

#include "train/run/checkpoint.h"

namespace kronika::train {

/// A run's checkpoints, named by their step. They are saved in the background; the last two and the best are kept.
class CheckpointFolder {
 public:
  explicit CheckpointFolder(Path folder) : folder_(std::move(folder)) {}

  Path path_of(int64_t step) const;
  /// Rising.
  std::vector<int64_t> steps() const;
  /// The newest whole checkpoint, or nothing if there never was one; that all are damaged is an Error. With
  /// `set_damaged_aside`, newer damaged ones are reported and renamed.
  std::optional<Checkpoint> newest(bool set_damaged_aside) const;

  /// Waits for the save before it. The tensors must not change until `wait_until_copied` returns.
  void save(Checkpoint checkpoint);
  /// Both also throw the failure of a save that has ended.
  void wait_until_copied();
  void wait_until_saved();
  /// The longest that a save has taken.
  std::optional<double> save_seconds() const { return save_seconds_; }

 private:
  void prune(int64_t best_step) const;

  Path folder_;
  std::optional<double> save_seconds_;
  std::future<void> copied_;
  std::future<double> saved_;  // last, so that its destructor waits while the rest still stands
};

}  // namespace kronika::train
