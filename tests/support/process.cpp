#include "tests/support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/stopwatch.h"

namespace kronika::testing {

Process::Process(const std::vector<std::string>& command, const std::vector<std::string>& environment) {
  std::vector<const char*> words{"env"};
  for (const auto* list : {&environment, &command}) {
    for (const std::string& word : *list) words.push_back(word.c_str());
  }
  words.push_back(nullptr);

  const Path output = streams_ / "output";
  const Path errors = streams_ / "errors";
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, errors.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int failure = posix_spawnp(&id_, "env", &files, &attributes, const_cast<char**>(words.data()), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  require(failure == 0, "cannot start {}", command.front());
}

Process::~Process() {
  kill(-id_, SIGKILL);
  if (!status_) waitpid(id_, nullptr, 0);
}

bool Process::running() {
  if (int status = 0; !status_ && waitpid(id_, &status, WNOHANG) == id_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return !status_;
}

std::string Process::errors_so_far() const { return read_file(streams_ / "errors"); }

Outcome Process::wait(double timeout_seconds) {
  for (const Stopwatch clock; running(); std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
    if (clock.seconds() > timeout_seconds) throw Error("the program did not end; it said: {}", errors_so_far());
  }
  return {*status_, read_file(streams_ / "output"), errors_so_far()};
}

std::vector<std::string> kronika_command(const std::vector<std::string>& arguments) {
  std::vector<std::string> command{KRONIKA_PROGRAM};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

Outcome run_kronika(const std::vector<std::string>& arguments, const std::vector<std::string>& environment) {
  return Process(kronika_command(arguments), environment).wait();
}

}  // namespace kronika::testing
