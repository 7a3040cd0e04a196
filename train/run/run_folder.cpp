#include "train/run/run_folder.h"

#include "base/environment.h"
#include "train/run/metrics.h"

namespace kronika::train {
namespace fs = std::filesystem;

RunFolder::RunFolder(const Path& path) : path_(path), checkpoints_(path / "checkpoints") {
  // checkpoints/ is the first thing that a run makes.
  const Path marker = path / "checkpoints";
  if (!fs::exists(marker)) {
    for (const Path& ours : {config_path(), path / kMetricsFile, model_path(), best_model_path()}) {
      require(!fs::exists(ours), "{} is already there and would be overwritten; choose another output folder",
              ours.string());
    }
  }
  std::error_code failure;
  fs::create_directories(marker, failure);
  require(!failure, "{}: cannot create the folder: {}", path.string(), failure.message());
  lock_.emplace(path, host_name());
  remove_staging_leftovers(path);
  remove_staging_leftovers(marker);
}

std::optional<Checkpoint> RunFolder::resume(const Identity& identity, bool set_damaged_aside) const {
  std::optional<Checkpoint> checkpoint = checkpoints_.newest(set_damaged_aside);
  require(checkpoint || !finished(), "{} is already there and would be overwritten; choose another output folder",
          model_path().string());
  if (checkpoint) {
    const std::string changes = describe_changes(checkpoint->state.identity, identity);
    require(changes.empty(), "{} holds a run with other settings ({}); undo that, or choose another output folder",
            path_.string(), changes);
  }
  return checkpoint;
}

}  // namespace kronika::train
