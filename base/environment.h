#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace kronika {

/// Nothing if the variable is unset or empty.
std::optional<std::string> environment_text(const char* name);
/// Nothing if the variable is unset or is not a whole number.
std::optional<int64_t> environment_number(const char* name);

std::string host_name();
/// Where programs cache things for this user: XDG_CACHE_HOME, or ~/.cache.
std::filesystem::path cache_folder();

/// The cores that this process may use: its affinity, capped by what PBS or Slurm granted.
int granted_cores();
/// The memory that this process may use: the machine's, capped by what PBS, Slurm or a container granted.
int64_t granted_memory_bytes();

}  // namespace kronika
