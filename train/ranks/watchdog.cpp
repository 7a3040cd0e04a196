#include "train/ranks/watchdog.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/log.h"
#include "base/periodic.h"
#include "base/stopwatch.h"
#include "base/units.h"
#include "train/ranks/stop_signals.h"

namespace kronika::train {
namespace {

constexpr double kTickSeconds = 0.02;
constexpr int kTicksPerHeartbeat = 10;
constexpr double kLongestTickSeconds = 0.5;  // a longer one means that the process was suspended

}  // namespace

Watchdog::Watchdog(World* world, double hang_seconds)
    : world_(world), hang_seconds_(hang_seconds), peers_(world != nullptr ? world->size : 1) {
  expect_as_usual();
  thread_ = run_periodically(kTickSeconds, [this, clock = Stopwatch()]() mutable {
    try {
      tick(std::min(clock.seconds(), kLongestTickSeconds));
      clock.restart();
    } catch (const std::exception& failure) {
      log_line("kronika: ", failure.what());
      _exit(1);
    }
  });
}

void Watchdog::expect_progress(double seconds, std::string complaint) {
  const std::scoped_lock lock(mutex_);
  note_progress();
  due_seconds_ = seconds;
  complaint_ = std::move(complaint);
}

void Watchdog::expect_as_usual() {
  expect_progress(hang_seconds_, fmt::format("rank {} has made no progress for {} (--hang-timeout), so all ranks end",
                                             rank(), format_duration(hang_seconds_)));
}

void Watchdog::tick(double elapsed_seconds) {
  if (world_ != nullptr) exchange_notices(elapsed_seconds);
  const std::scoped_lock lock(mutex_);
  require((stalled_seconds_ += elapsed_seconds) < due_seconds_, "{}", complaint_);
}

void Watchdog::exchange_notices(double elapsed_seconds) {
  Peer& self = peers_[rank()];
  if (!self.parted) {
    self.parted = parting_;
    if (self.parted) {
      world_->notify(kFarewell);
    } else if (!stop_told_ && (stop_wanted_here_ || caught_stop_signal() != 0)) {
      stop_told_ = true;
      world_->notify(kStop);
    } else if (ticks_++ % kTicksPerHeartbeat == 0) {
      world_->notify(kAlive);
    }
  }

  for (Peer& peer : peers_) peer.silent_seconds += elapsed_seconds;
  self.silent_seconds = 0;
  while (const auto notice = world_->poll()) {
    peers_[notice->sender] = {.parted = notice->code == kFarewell};
    if (notice->code == kStop) stop_heard_ = true;
  }
  const double limit = std::min(kSilenceSeconds, hang_seconds_);
  for (size_t other = 0; other < peers_.size(); ++other) {
    if (!peers_[other].parted && peers_[other].silent_seconds > limit) {
      throw Error("rank {} has not answered for {}: it died or hangs, so all ranks end", other, format_duration(limit));
    }
  }
  all_parted_ = std::ranges::all_of(peers_, &Peer::parted);
}

void Watchdog::part() {
  parting_ = true;
  for (; world_ != nullptr && !all_parted_; usleep(1000)) note_progress();
  thread_ = {};
}

}  // namespace kronika::train
