#include "train/run/job_clock.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <iterator>
#include <sstream>
#include <vector>

#include "base/environment.h"
#include "base/stopwatch.h"
#include "base/units.h"

namespace kronika::train {
namespace {

struct ProcessFacts {
  int parent = 0;
  double start_time = 0;
};

ProcessFacts process_facts(int id) {
  std::string line;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", id)), line);
  std::istringstream after_name(line.substr(line.rfind(')') + 1));
  const std::vector<std::string> fields(std::istream_iterator<std::string>(after_name), {});
  constexpr size_t kParent = 1;
  constexpr size_t kStartTicks = 19;
  if (fields.size() <= kStartTicks) return {.start_time = unix_time()};
  timespec uptime{};
  clock_gettime(CLOCK_BOOTTIME, &uptime);
  const double age = static_cast<double>(uptime.tv_sec) + 1e-9 * static_cast<double>(uptime.tv_nsec) -
                     std::stod(fields[kStartTicks]) / static_cast<double>(sysconf(_SC_CLK_TCK));
  return {std::stoi(fields[kParent]), unix_time() - age};
}

bool started_with(int id, const std::string& setting) {
  std::ifstream environment(fmt::format("/proc/{}/environ", id));
  for (std::string entry; std::getline(environment, entry, '\0');) {
    if (entry == setting) return true;
  }
  return false;
}

std::optional<double> scheduler_limit_seconds(double start_time) {
  if (const auto end = environment_number("SLURM_JOB_END_TIME")) return static_cast<double>(*end) - start_time;
  return environment_number("PBS_RESC_TOTAL_WALLTIME");
}

}  // namespace

double job_start_time() {
  for (const char* variable : {kJobStartVariable, "SLURM_JOB_START_TIME"}) {
    if (const auto text = environment_text(variable)) return parse_duration_seconds(*text);
  }
  // PBS does not say when the job began, but its script is the oldest ancestor that knows the job's id.
  ProcessFacts oldest = process_facts(getpid());
  for (const char* variable : {"PBS_JOBID", "SLURM_JOB_ID"}) {
    const auto job = environment_text(variable);
    while (job && started_with(oldest.parent, fmt::format("{}={}", variable, *job))) {
      oldest = process_facts(oldest.parent);
    }
  }
  return oldest.start_time;
}

JobClock::JobClock(std::optional<double> limit_seconds)
    : start_time_(job_start_time()),
      limit_seconds_(limit_seconds ? limit_seconds : scheduler_limit_seconds(start_time_)) {}

std::optional<double> JobClock::seconds_left() const {
  if (!limit_seconds_) return std::nullopt;
  return start_time_ + *limit_seconds_ - unix_time();
}

bool JobClock::allows(double work_seconds, double save_seconds) const {
  if (!limit_seconds_) return true;
  const double margin_seconds = std::min(0.05 * *limit_seconds_, 120.0);
  return *seconds_left() > 1.25 * work_seconds + 2 * save_seconds + margin_seconds;
}

}  // namespace kronika::train
