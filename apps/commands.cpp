#include "apps/command.h"

namespace kronika::apps {

// Each is defined in the file of its name.

std::vector<std::unique_ptr<Command>> all_commands() {
  std::vector<std::unique_ptr<Command>> commands;
  return commands;
}

}  // namespace kronika::apps
