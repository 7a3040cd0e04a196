#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/files.h"

namespace kronika {

struct ChildResult {
  int status = 0;  // the exit status, or 128 + the signal
  std::string output;
};

/// Runs a program from PATH, without a shell, and collects its standard output. It has a process group of its own, so
/// a terminal's Ctrl-C does not reach it, and it is killed if this process dies. `environment` holds additional
/// NAME=VALUE pairs. `meanwhile` gets its process id many times a second.
ChildResult run_child(const std::vector<std::string>& command, const std::vector<std::string>& environment = {},
                      const std::function<void(int)>& meanwhile = {});

Path own_program();
/// Without the program's name.
std::vector<std::string> own_arguments();

}  // namespace kronika
