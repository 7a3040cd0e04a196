#include "workflow/submit.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/lines.h"
#include "base/log.h"
#include "train/run/run_folder.h"
#include "train/trainer.h"

namespace kronika::workflow {
namespace fs = std::filesystem;
namespace {

int scratch_gb_for(const Path& data) {
  uintmax_t bytes = 0;
  for (const auto& entry : fs::recursive_directory_iterator(data))
    bytes += entry.is_regular_file() ? entry.file_size() : 0;
  return static_cast<int>(bytes / 1'000'000'000) + 10;
}

}  // namespace

Submission::Submission(const train::PretrainSettings& settings, const Options& options, JobRequest request)
    : run_(normal_absolute(settings.training.output)) {
  const auto task = train::make_pretraining_task(settings);
  identity_ = train::run_identity(*task, settings.training.recipe);
  train::RankSettings ranks = settings.training.ranks;
  if (!ranks.hardware.device) ranks.hardware.device = request.gpus > 0 ? Device::cuda : Device::cpu;
  if (ranks.hardware.resolve(task->config()).device == Device::cuda) {
    require(kBuiltWithCuda, "this program was built without CUDA, so its jobs could not use a GPU; run `make CUDA=1`");
    require<UsageError>(ranks.ranks.value_or(1) <= request.gpus, "the jobs would have {} GPUs for {} ranks",
                        request.gpus, ranks.ranks.value_or(1));
  } else {
    require<UsageError>(request.gpus == 0, "--device cpu would leave {} GPUs idle; pass --gpus 0", request.gpus);
  }
  if (const std::string advice = train::advice_on_updates(settings, *task); !advice.empty()) log_warning("{}", advice);

  std::vector<std::string> flags{
      fmt::format("--device={}", name_of(*ranks.hardware.device)),
      fmt::format("--time-limit={:.3f}s", settings.training.time_limit_seconds.value_or(request.walltime_seconds))};
  for (const Option& option : options.all()) {
    const bool set_above =
        option.key == "data" || option.key == "output" || option.key == "device" || option.key == "time_limit";
    if (!option.given || set_above) continue;
    for (const std::string& value : option.portable_values())
      flags.push_back(fmt::format("{}={}", option.flag(), value));
  }
  request.choose_scheduler();
  if (!request.scratch_gb) request.scratch_gb = scratch_gb_for(settings.data);
  commands_ = commands_of(*request.scheduler);
  script_ = job_script(request, normal_absolute(settings.data), run_, flags);
}

std::vector<std::string> Submission::submit(int jobs) const {
  const Path folder = run_ / "jobs";
  {
    const train::RunFolder run(run_);
    run.resume(identity_, false);
    require(!run.finished(), "this run is finished; its model is {}", run.model_path().string());
  }
  commands_.check_gone(folder / "chain", "run");
  fs::create_directories(folder);
  write_file_atomically(folder / "job.sh", script_);
  write_file_atomically(folder / "state", "");
  write_file_atomically(folder / "chain", "");

  std::vector<std::string> ids;
  while (std::ssize(ids) < jobs) {
    const std::optional<std::string> id = commands_.queue(folder / "job.sh", ids.empty() ? "" : ids.back());
    if (!id) {
      const std::string& program = commands_.submit.front();
      require(!ids.empty(), "{} did not take the job; its script is {}", program, (folder / "job.sh").string());
      log_warning("{} took only {} of {} jobs; submit again if they do not suffice", program, ids.size(), jobs);
      break;
    }
    ids.push_back(*id);
    write_file_atomically(folder / "chain", fmt::format("{}\n", fmt::join(ids, "\n")));
  }
  log_info("queued a chain of {} jobs, of which the spare ones will be cancelled; their logs go to {}", ids.size(),
           folder.string());
  return ids;
}

}  // namespace kronika::workflow
