#include "workflow/submit.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>
#include <sstream>

#include "base/child_process.h"
#include "base/log.h"
#include "train/run/run_folder.h"
#include "train/trainer.h"

namespace kronika::workflow {
namespace fs = std::filesystem;
namespace {

Path absolute_path(const Path& path) {
  const Path whole = fs::absolute(path).lexically_normal();
  return whole.has_filename() ? whole : whole.parent_path();
}

int scratch_gb_for(const Path& data) {
  uintmax_t bytes = 0;
  for (const auto& entry : fs::recursive_directory_iterator(data))
    bytes += entry.is_regular_file() ? entry.file_size() : 0;
  return static_cast<int>(bytes / 1'000'000'000) + 10;
}

std::vector<std::string> with(std::vector<std::string> command, const std::vector<std::string>& more) {
  command.insert(command.end(), more.begin(), more.end());
  return command;
}

}  // namespace

Submission::Submission(const train::PretrainSettings& settings, const Options& options, JobRequest request)
    : run_(absolute_path(settings.training.output)) {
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
  if (!request.scheduler) {
    request.scheduler = run_child({"sh", "-c", "command -v sbatch"}).status == 0 ? Scheduler::slurm : Scheduler::pbs;
  }
  if (!request.scratch_gb) request.scratch_gb = scratch_gb_for(settings.data);
  commands_ = commands_of(*request.scheduler);
  script_ = job_script(request, absolute_path(settings.data), run_, flags);
}

std::vector<std::string> Submission::submit(int jobs) const {
  const Path folder = run_ / "jobs";
  {
    const train::RunFolder run(run_);
    run.resume(identity_, false);
    require(!run.finished(), "this run is finished; its model is {}", run.model_path().string());
  }
  std::ifstream earlier(folder / "chain");
  for (std::string id; earlier >> id;) {
    const ChildResult shown = run_child(with({"sh", "-c", "\"$@\" 2>/dev/null", "sh"}, with(commands_.show, {id})));
    require(shown.status != 0 || shown.output.empty(), "job {} of this run is still in the queue; {} it first, or wait",
            id, commands_.cancel);
  }
  fs::create_directories(folder);
  write_file_atomically(folder / "job.sh", script_);
  write_file_atomically(folder / "state", "");
  write_file_atomically(folder / "chain", "");

  std::vector<std::string> ids;
  while (std::ssize(ids) < jobs) {
    std::vector<std::string> command = commands_.submit;
    if (!ids.empty()) command.push_back(commands_.follow + ids.back());
    const ChildResult result = run_child(with(command, {folder / "job.sh"}));
    std::string id;
    std::istringstream(result.output) >> id;
    if (result.status != 0 || id.empty()) {
      require(!ids.empty(), "{} did not take the job; its script is {}", command.front(), (folder / "job.sh").string());
      log_warning("{} took only {} of {} jobs; submit again if they do not suffice", command.front(), ids.size(), jobs);
      break;
    }
    ids.push_back(id.substr(0, id.find(';')));  // sbatch appends the cluster's name
    write_file_atomically(folder / "chain", fmt::format("{}\n", fmt::join(ids, "\n")));
  }
  log_info("queued a chain of {} jobs, of which the spare ones will be cancelled; their logs go to {}", ids.size(),
           folder.string());
  return ids;
}

}  // namespace kronika::workflow
