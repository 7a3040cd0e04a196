#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>

namespace kronika::train {

/// The processes of an MPI launch. It lives in a module of its own, because merely loading MPI takes a good part of a
/// second. Two threads may use it: one for the collectives and one for the notices.
class World {
 public:
  struct Notice {
    int sender = 0;
    int code = 0;
  };
  static constexpr int kNoticeCodes = 8;

  virtual ~World() = default;

  virtual void sum(std::span<float> values) = 0;
  /// Calls `waiting` now and then until all ranks have arrived.
  virtual void sum(std::span<double> values, const std::function<void()>& waiting) = 0;
  /// From rank 0.
  virtual void broadcast(std::span<std::byte> bytes) = 0;

  /// To all other ranks, without waiting for them.
  virtual void notify(int code) = 0;
  virtual std::optional<Notice> poll() = 0;

  /// Ends MPI together with all other ranks. A process that exits without it counts as failed.
  virtual void finish() = 0;

  int rank = 0;
  int size = 1;
  int local_rank = 0;  // among the ranks on this machine
  int local_size = 1;
};

}  // namespace kronika::train

/// The module's entry point. The caller owns the result.
extern "C" kronika::train::World* kronika_join_world();
