#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/options.h"

namespace kronika::apps {

enum class ExitStatus { done = 0, failed = 1, wrong_usage = 2, stopped = 75 };

/// A subcommand. Its constructor declares `options` on its own members, and `run` is called once they are set.
class Command {
 public:
  Command(std::string command_name, std::string command_summary)
      : name(std::move(command_name)), summary(std::move(command_summary)) {}
  virtual ~Command() = default;
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;

  virtual ExitStatus run() = 0;

  std::string name;  // "prepare", or "tokenizer train" within a group
  std::string summary;
  Options options;
  bool takes_config = false;  // a YAML file may give the options
};

std::vector<std::unique_ptr<Command>> all_commands();

/// For a job that named so many inputs as skipped, and did the rest.
ExitStatus status_after_skipping(int64_t skipped);

}  // namespace kronika::apps
