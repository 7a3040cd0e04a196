#include "base/environment.h"

#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <fstream>

namespace kronika {
namespace {

int64_t capped(int64_t value, const char* variable, int64_t unit = 1) {
  const int64_t cap = environment_number(variable).value_or(0);
  return cap > 0 ? std::min(value, cap * unit) : value;
}

}  // namespace

std::optional<std::string> environment_text(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<int64_t> environment_number(const char* name) {
  const std::string text = environment_text(name).value_or("");
  int64_t value = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (failure != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::filesystem::path cache_folder() {
  return environment_text("XDG_CACHE_HOME").value_or(environment_text("HOME").value_or(".") + "/.cache");
}

std::string host_name() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

int granted_cores() {
  cpu_set_t allowed;
  const int64_t cores =
      sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
  return static_cast<int>(capped(capped(cores, "PBS_NCPUS"), "SLURM_CPUS_ON_NODE"));
}

int64_t granted_memory_bytes() {
  int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  if (int64_t limit = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> limit) bytes = std::min(bytes, limit);
  return capped(capped(bytes, "PBS_RESC_MEM"), "SLURM_MEM_PER_NODE", 1 << 20);
}

}  // namespace kronika
