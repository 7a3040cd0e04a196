#pragma once

#include <memory>
#include <string>
#include <thread>

#include "base/files.h"

namespace kronika::train {

/// Keeps a second process out of a folder, and never outlives its holder.
///
/// Each machine has a lock file of its own. On one machine the kernel's lock on it decides, and goes with the process.
/// Between machines, NFS locks may be absent or may survive a lost node, so the holder rewrites its file every tenth of
/// the lease, and a file that stays the same for a whole lease is a dead one. No two clocks are compared.
class RunLock {
 public:
  static constexpr double kLeaseSeconds = 20;

  RunLock(const Path& folder, const std::string& host, double lease_seconds = kLeaseSeconds);
  ~RunLock();
  RunLock(const RunLock&) = delete;
  RunLock& operator=(const RunLock&) = delete;

  /// Throws if another machine took the folder over, as it may when this process was suspended.
  void check() const;

 private:
  bool still_ours() const;
  void wait_out_other_machines(const Path& folder, double lease_seconds) const;

  std::unique_ptr<File> file_;
  std::jthread renewer_;
};

}  // namespace kronika::train
