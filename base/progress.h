#pragma once

#include <string>
#include <string_view>

#include "base/stopwatch.h"

namespace kronika {

/// Progress on standard error: a bar with the time left on a terminal, and in a job log plain lines that grow
/// sparser, from one after 10 seconds to one every 10 minutes.
class Progress {
 public:
  /// `total` is 0 when unknown. `done` is the work of earlier runs, which does not count towards the rate.
  Progress(std::string label, double total, double done = 0);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  /// Cheap enough for every block of input. `detail` follows the bar, as in "12.3k tokens/s".
  void update(double done, std::string_view detail);
  double seconds() const { return clock_.seconds(); }

 private:
  std::string label_;
  double total_;
  double done_before_;
  bool on_terminal_;
  double due_seconds_;
  Stopwatch clock_;
};

}  // namespace kronika
