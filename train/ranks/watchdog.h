#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "train/ranks/world.h"

namespace kronika::train {

/// A thread that exchanges heartbeats and requests to stop with the other ranks. It ends the process, with a message
/// and status 1, when another rank falls silent or this one stops making progress: a thread stuck in a collective
/// cannot be made to throw. Time for which the whole job was suspended does not count.
class Watchdog {
 public:
  static constexpr double kSilenceSeconds = 45;

  /// `world` may be null. A rank may be silent for kSilenceSeconds or `hang_seconds`, whichever is less.
  Watchdog(World* world, double hang_seconds);

  void note_progress() { stalled_seconds_ = 0; }
  /// Until `expect_as_usual`, progress is due within `seconds`, and `complaint` is the message if there is none.
  void expect_progress(double seconds, std::string complaint);
  void expect_as_usual();

  /// Tells the other ranks.
  void request_stop() { stop_wanted_here_ = true; }
  bool stop_heard() const { return stop_heard_; }

  /// Returns once every rank has called it, with no notice left on its way.
  void part();

 private:
  enum Code { kAlive, kStop, kFarewell };
  struct Peer {
    double silent_seconds = 0;
    bool parted = false;
  };
  void tick(double elapsed_seconds);
  void exchange_notices(double elapsed_seconds);
  int rank() const { return world_ != nullptr ? world_->rank : 0; }

  World* world_;
  double hang_seconds_;
  std::vector<Peer> peers_;
  int64_t ticks_ = 0;
  bool stop_told_ = false;
  std::atomic<double> stalled_seconds_ = 0;
  std::atomic<bool> stop_wanted_here_ = false;
  std::atomic<bool> stop_heard_ = false;
  std::atomic<bool> parting_ = false;
  std::atomic<bool> all_parted_ = false;
  std::mutex mutex_;  // of the next two
  double due_seconds_ = 0;
  std::string complaint_;
  std::jthread thread_;
};

}  // namespace kronika::train
