#include "base/child_process.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "base/error.h"

namespace kronika {

ChildResult run_child(const std::vector<std::string>& command, const std::vector<std::string>& environment,
                      const std::function<void(int)>& meanwhile) {
  std::vector<const char*> words{"env"};
  for (const auto* list : {&environment, &command}) {
    for (const std::string& word : *list) words.push_back(word.c_str());
  }
  words.push_back(nullptr);
  const int output = memfd_create("output", MFD_CLOEXEC);
  const pid_t child = output < 0 ? -1 : fork();
  if (child < 0) throw_file_error("start", command.front());
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    signal(SIGTTOU, SIG_IGN);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    execvp(words[0], const_cast<char**>(words.data()));
    _exit(127);
  }

  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (meanwhile) meanwhile(child);
    usleep(10'000);
  }
  ChildResult result{.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                     .output = read_file("/proc/self/fd/" + std::to_string(output))};
  close(output);
  return result;
}

Path own_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::vector<std::string> own_arguments() {
  std::vector<std::string> words;
  std::ifstream line("/proc/self/cmdline");
  for (std::string word; std::getline(line, word, '\0');) words.push_back(word);
  return {words.begin() + 1, words.end()};
}

}  // namespace kronika
