#include "base/log.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace kronika {

bool logging_to_terminal() { return isatty(STDERR_FILENO) != 0 || std::getenv(kTerminalVariable) != nullptr; }

void log_line(std::string_view prefix, std::string_view text) {
  const std::string line = fmt::format("{}{}{}\n", logging_to_terminal() ? "\r\033[K" : "", prefix, text);
  std::fwrite(line.data(), 1, line.size(), stderr);  // a log that cannot be written must not end a run
}

}  // namespace kronika
