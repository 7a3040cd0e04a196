#pragma once

#include <memory>
#include <optional>
#include <string>

#include "kernels/context.h"
#include "nn/hardware.h"
#include "train/outcome.h"
#include "train/ranks/exchange.h"
#include "train/ranks/watchdog.h"

namespace kronika::train {

struct RankSettings {
  nn::HardwareRequest hardware;
  std::optional<int> ranks;
  bool share_gpu = false;
  double hang_timeout_seconds = 900;

  void declare(Options& options);
};

/// This process as one of the ranks that train together, with its device. A single rank needs neither MPI nor NCCL.
/// Rank 0 leads: it alone logs, and reads and writes the run folder.
class Ranks {
 public:
  /// Calls `work` on every rank. Under a launcher, or alone, this process is a rank; otherwise it calls `before_launch`
  /// for checks that are better made once, and starts the ranks, which run the whole program again up to here.
  static Outcome run(const RankSettings& settings, const nn::Config& config, const std::function<Outcome(Ranks&)>& work,
                     const std::function<void()>& before_launch = {});

  int index() const { return world_ ? world_->rank : 0; }
  int count() const { return world_ ? world_->size : 1; }
  bool leads() const { return index() == 0; }
  const nn::Hardware& hardware() const { return hardware_; }
  const kernels::Context& context() const { return *context_; }
  /// This rank's part of its device's memory.
  int64_t memory_bytes() const { return context_->stream().info().memory_bytes / ranks_per_device_; }

  /// Collectives on tensors of the device, queued on its stream.
  void sum(const Tensor& values);
  void broadcast(const Tensor& values);
  /// Every rank gets rank 0's text.
  std::string broadcast(std::string text);

  /// Sums `values` over the ranks, and returns whether all want to go on: no rank enters a collective that another has
  /// abandoned. `on_stop` is called as soon as a stop is known here, without waiting for any other rank.
  bool agree(std::span<double> values, const std::function<void()>& on_stop);
  /// By a signal to any rank, or by `request_stop` on any. Once true, it stays so.
  bool stop_requested() const;
  void request_stop();
  /// For the watchdog; due at least once in the hang timeout.
  void note_progress();

  /// Sums a pattern over the ranks, checks every value, and returns the bytes a second. On a GPU it runs through NCCL
  /// even for a single rank.
  double test_all_reduce();

 private:
  Ranks(const RankSettings& settings, const nn::Config& config, int count);
  int choose_gpu(bool share_gpu);
  void part();

  double hang_timeout_seconds_;
  int ranks_per_device_ = 1;
  bool stop_wanted_ = false;
  std::unique_ptr<World> world_;
  std::optional<Watchdog> watchdog_;
  nn::Hardware hardware_;
  std::optional<kernels::Context> context_;
  std::unique_ptr<Exchange> exchange_;
};

}  // namespace kronika::train
