#include "base/progress.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "base/log.h"
#include "base/units.h"

namespace kronika {

Progress::Progress(std::string label, double total, double done)
    : label_(std::move(label)),
      total_(total),
      done_before_(done),
      on_terminal_(logging_to_terminal()),
      due_seconds_(on_terminal_ ? 0.2 : 10) {}

Progress::~Progress() {
  if (on_terminal_) std::fputs("\r\033[K", stderr);
}

void Progress::update(double done, std::string_view detail) {
  const double now = seconds();
  if (now < due_seconds_) return;
  due_seconds_ = now + (on_terminal_ ? 0.1 : std::min(now, 600.0));

  std::string line = label_;
  if (total_ > 0) {
    constexpr int kWidth = 16;
    const double share = std::clamp(done / total_, 0.0, 1.0);
    if (on_terminal_) line += fmt::format(" [{:<{}}]", std::string(static_cast<size_t>(share * kWidth), '='), kWidth);
    line += fmt::format(" {}%", static_cast<int>(100 * share));
    if (done > done_before_) {
      line += fmt::format(", {} left", format_duration(now * std::max(total_ - done, 0.0) / (done - done_before_)));
    }
  }
  line += fmt::format(", {}", detail);

  if (on_terminal_) {
    // Wrapping is off while the bar is drawn, so that a narrow window does not scroll.
    std::fputs(fmt::format("\r\033[?7l{}\033[K\033[?7h", line).c_str(), stderr);
  } else {
    log_line("", line);
  }
}

}  // namespace kronika
