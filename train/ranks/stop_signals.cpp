#include "train/ranks/stop_signals.h"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace kronika::train {
namespace {

std::atomic<int> caught_signal = 0;  // a handler can reach nothing but a global

}  // namespace

void catch_stop_signals() {
  struct sigaction action{};
  action.sa_handler = [](int signal) { caught_signal = signal; };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGTERM, SIGINT, SIGUSR1}) sigaction(signal, &action, nullptr);
}

int caught_stop_signal() { return caught_signal; }

}  // namespace kronika::train
