#pragma once

#include "train/run/checkpoint_folder.h"
#include "train/run/run_lock.h"

namespace kronika::train {

/// A run's output folder, held by this process alone.
class RunFolder {
 public:
  /// Creates it if need be. Refuses one in use, and one whose files are not a run's but would be overwritten.
  explicit RunFolder(const Path& path);

  /// Where the run goes on from, if anywhere. A run with another identity is refused, with the difference.
  std::optional<Checkpoint> resume(const Identity& identity, bool set_damaged_aside) const;
  bool finished() const { return std::filesystem::exists(model_path()); }

  const Path& path() const { return path_; }
  Path config_path() const { return path_ / "config.yaml"; }
  Path model_path() const { return path_ / "model"; }
  Path best_model_path() const { return path_ / "best-model"; }
  const RunLock& lock() const { return *lock_; }
  CheckpointFolder& checkpoints() { return checkpoints_; }

 private:
  Path path_;
  std::optional<RunLock> lock_;
  CheckpointFolder checkpoints_;
};

}  // namespace kronika::train
