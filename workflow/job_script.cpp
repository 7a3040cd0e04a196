#include "workflow/job_script.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <sstream>

#include "base/child_process.h"

namespace kronika::workflow {
namespace {

constexpr std::string_view kBody =
#include "job_body.sh.inc"
    ;

bool is_plain(unsigned char letter) {
  return std::isalnum(letter) != 0 ||
         std::string_view("_-+=.,:/@").find(static_cast<char>(letter)) != std::string::npos;
}

std::string shell_word(const std::string& text) {
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return text;
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? "'\\''" : std::string(1, letter);
  return word + "'";
}

std::string shell_words(std::vector<std::string> words, std::string_view separator) {
  std::ranges::transform(words, words.begin(), shell_word);
  return fmt::to_string(fmt::join(words, separator));
}

/// Schedulers read their directives without a shell's quoting.
std::string directive_text(const std::string& text, std::string_view flag) {
  const auto allowed = [](unsigned char letter) { return is_plain(letter) || letter == '^' || letter == '|'; };
  require<UsageError>(std::ranges::all_of(text, allowed), "{} cannot hold spaces, quotes or line breaks", flag);
  return text;
}

std::string directives(const JobRequest& request, const Path& run) {
  std::string name = "kronika-" + run.filename().string().substr(0, 40);
  std::ranges::replace_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '-');
  const int64_t seconds = std::llround(std::ceil(request.walltime_seconds));
  const std::string time = fmt::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
  const int cpus = request.cpus.value_or(request.gpus > 0 ? 4 * request.gpus : 16);
  const int memory_gb = request.memory_gb.value_or(request.gpus > 0 ? 16 * request.gpus : 32);
  const std::string queue = directive_text(request.queue, "--queue");
  const std::string resources = directive_text(request.resources, "--resources");

  std::vector<std::string> lines;
  if (request.scheduler == Scheduler::pbs) {
    const std::string gpus = request.gpus > 0 ? fmt::format(":ngpus={}:gpu_cap=compute_80", request.gpus) : "";
    lines = {"-N " + name,
             fmt::format("-l select=1:ncpus={}:mem={}gb{}:scratch_local={}gb{}{}", cpus, memory_gb, gpus,
                         request.scratch_gb.value(), resources.empty() ? "" : ":", resources),
             "-l walltime=" + time, "-j oe"};
    if (!queue.empty()) lines.push_back("-q " + queue);
    return fmt::format("#PBS {}\n", fmt::join(lines, "\n#PBS "));
  }
  lines = {"--job-name=" + name,
           "--nodes=1",
           "--ntasks=1",
           fmt::format("--cpus-per-task={}", cpus),
           fmt::format("--mem={}G", memory_gb),
           "--time=" + time};
  if (request.gpus > 0) lines.push_back(fmt::format("--gres=gpu:{}", request.gpus));
  if (!queue.empty()) lines.push_back("--partition=" + queue);
  if (!resources.empty()) lines.push_back(resources.starts_with("--") ? resources : "--" + resources);
  return fmt::format("#SBATCH {}\n", fmt::join(lines, "\n#SBATCH "));
}

}  // namespace

void JobRequest::declare(Options& options) {
  options.add_choice("scheduler", scheduler, "(default: Slurm where sbatch is found, else PBS)",
                     {Scheduler::pbs, Scheduler::slurm});
  options.add_duration("walltime", walltime_seconds, "Of each job");
  options.add("gpus", gpus, "On one node; 0 trains on the CPU", {.low = 0, .high = 64});
  options.add("cpus", cpus, "Cores (default: 4 for each GPU, or 16)", kPositive);
  options.add("memory_gb", memory_gb, "Main memory (default: 16 for each GPU, or 32)", kPositive);
  options.add("scratch_gb", scratch_gb, "PBS's local scratch (default: the data's size and 10 more)", kPositive);
  options.add("queue", queue, "PBS's queue or Slurm's partition");
  options.add("resources", resources, "More of PBS's select, as cluster=galdor, or one sbatch option, as account=x");
  options.add("setup", setup, "A line of shell that each job runs first, such as `module load cuda`");
}

void JobRequest::choose_scheduler() {
  if (!scheduler)
    scheduler = run_child({"sh", "-c", "command -v sbatch"}).status == 0 ? Scheduler::slurm : Scheduler::pbs;
}

std::optional<std::string> SchedulerCommands::queue(const Path& script, const std::string& after) const {
  std::vector<std::string> command = submit;
  if (!after.empty()) command.push_back(follow + after);
  command.push_back(script);
  const ChildResult result = run_child(command);
  std::string id;
  std::istringstream(result.output) >> id;
  if (result.status != 0 || id.empty()) return std::nullopt;
  return id.substr(0, id.find(';'));  // sbatch appends the cluster's name
}

void SchedulerCommands::check_gone(const Path& ids, std::string_view what) const {
  std::ifstream earlier(ids);
  for (std::string id; earlier >> id;) {
    std::vector<std::string> command{"sh", "-c", "\"$@\" 2>/dev/null", "sh"};
    command.insert(command.end(), show.begin(), show.end());
    command.push_back(id);
    const ChildResult shown = run_child(command);
    require(shown.status != 0 || shown.output.empty(), "job {} of this {} is still in the queue; {} it first, or wait",
            id, what, cancel);
  }
}

SchedulerCommands commands_of(Scheduler scheduler) {
  if (scheduler == Scheduler::pbs) return {{"qsub"}, "-Wdepend=afterany:", "qdel", {"qstat"}};
  return {{"sbatch", "--parsable"}, "--dependency=afterany:", "scancel", {"squeue", "--noheader", "--jobs"}};
}

std::string job_script(const JobRequest& request, const Path& data, const Path& run,
                       const std::vector<std::string>& options) {
  const bool pbs = request.scheduler == Scheduler::pbs;
  const SchedulerCommands commands = commands_of(request.scheduler.value());
  std::string script = "#!/bin/bash\n" + directives(request, run) + '\n';
  const auto define = [&script](std::string_view name, std::string_view value) {
    script += fmt::format("{}={}\n", name, value);
  };
  define("kronika", shell_word(own_program()));
  define("data", shell_word(data));
  define("run", shell_word(run));
  define("options", fmt::format("(\n  {}\n)", shell_words(options, "\n  ")));
  define("walltime", fmt::format("{:.0f}", std::ceil(request.walltime_seconds)));
  define("id", pbs ? "$PBS_JOBID" : "$SLURM_JOB_ID");
  define("scratch", pbs ? "${SCRATCHDIR:-}" : "${SCRATCHDIR:-${SLURM_TMPDIR:-${TMPDIR:-}}}");
  define("submit", fmt::format("({})", shell_words(commands.submit, " ")));
  define("follow", commands.follow);
  define("cancel", commands.cancel);
  if (!request.setup.empty()) script += request.setup + '\n';
  return fmt::format("{}\n{}", script, kBody.substr(kBody.find('\n') + 1));
}

std::string array_script(const JobRequest& request, const Path& folder, const std::vector<std::string>& command,
                         const std::vector<std::string>& last_words) {
  const bool pbs = request.scheduler == Scheduler::pbs;
  std::string script = "#!/bin/bash\n" + directives(request, folder);
  // PBS takes no array of one.
  if (last_words.size() > 1)
    script += fmt::format("{}1-{}\n", pbs ? "#PBS -J " : "#SBATCH --array=", last_words.size());
  return fmt::format(
      "{}\nKRONIKA_JOB_START=$(date +%s.%N)\nexport KRONIKA_JOB_START\nruns=(\n  {}\n)\n{}\ncd {} || exit\n"
      "exec {} \"${{runs[${{{}:-1}} - 1]}}\"\n",
      script, shell_words(last_words, "\n  "), request.setup, shell_word(std::filesystem::current_path()),
      shell_words(command, " "), pbs ? "PBS_ARRAY_INDEX" : "SLURM_ARRAY_TASK_ID");
}

}  // namespace kronika::workflow
