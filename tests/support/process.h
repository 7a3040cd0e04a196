#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "tests/support/scratch.h"

namespace kronika::testing {

struct Outcome {
  int status = 0;  // the exit status, or 128 + the signal
  std::string output;
  std::string errors;
};

/// A running program in a process group of its own, which is killed when the test lets go of it.
class Process {
 public:
  /// `environment` holds additional NAME=VALUE pairs.
  explicit Process(const std::vector<std::string>& command, const std::vector<std::string>& environment = {});
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  pid_t id() const { return id_; }
  bool running();
  std::string errors_so_far() const;
  /// Throws if the program outlasts the timeout.
  Outcome wait(double timeout_seconds = 240);

 private:
  Scratch streams_;
  pid_t id_ = 0;
  std::optional<int> status_;
};

/// The built program, followed by `arguments`.
std::vector<std::string> kronika_command(const std::vector<std::string>& arguments);
Outcome run_kronika(const std::vector<std::string>& arguments, const std::vector<std::string>& environment = {});

}  // namespace kronika::testing
