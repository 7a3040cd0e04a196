#pragma once

#include <cstdint>

/// What tests can set and observe. A program that links the simulator reaches everything else through CUDA's own API.
namespace kronika::simulator {

/// A mistake that the simulator makes on a kernel's behalf, to show that the tests notice it.
enum class PlantedFault {
  none,
  barrier,    // a sync_block does nothing
  copy_wait,  // a wait_for_copies does nothing
  swizzle,    // a load_matrices reads with one bit of the swizzle flipped
};

/// How cuBLASLt's heuristic answers for a product with an epilogue. The real one fails in both ways.
enum class Epilogues { found, none_found, not_supported };

/// The defaults describe one A40. docs/simulator.md lists the environment variables that change them.
struct Settings {
  int cards = 1;
  int compute_capability = 86;
  int multiprocessors = 84;
  int64_t memory_bytes = int64_t{45'490} << 20;
  uint64_t seed = 0;  // of the order of blocks, warps and lanes
  Epilogues epilogues = Epilogues::found;
  PlantedFault fault = PlantedFault::none;
  int fault_site = 0;  // which use of that instruction, in the order in which they are first reached

  /// With the opt-in call.
  int shared_bytes_per_block() const;
};

const Settings& settings();

/// Replaces the settings while it lives. No work may be running when it is made or destroyed.
class ScopedSettings {
 public:
  explicit ScopedSettings(const Settings& replacement);
  ~ScopedSettings();
  ScopedSettings(const ScopedSettings&) = delete;
  ScopedSettings& operator=(const ScopedSettings&) = delete;

 private:
  Settings previous_;
};

/// Totals of the work done since the program started.
struct Counters {
  int64_t kernels = 0;
  int64_t graph_launches = 0;
  int64_t bank_conflicts = 0;  // extra passes over shared memory that load_matrices would take on a GPU
};

Counters& counters();

}  // namespace kronika::simulator
