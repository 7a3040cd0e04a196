#include "train/run/run_lock.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <map>

#include "base/log.h"
#include "base/periodic.h"
#include "base/stopwatch.h"
#include "base/units.h"

namespace kronika::train {
namespace {

constexpr std::string_view kPrefix = ".lock-";

/// Opens the file anew, which makes NFS fetch it anew. Empty if it is gone.
std::string first_line(const Path& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

[[noreturn]] void refuse(const Path& lock) {
  const std::string content = first_line(lock);
  throw Error("{}: another kronika is using this run folder ({} on {})", lock.parent_path().string(),
              content.substr(0, content.find(',')), lock.filename().string().substr(kPrefix.size()));
}

void renew(const File& file, int64_t count) {
  const std::string text = fmt::format("process {}, {:012}\n", getpid(), count);
  // On a full disk this may fail; the next checkpoint will say so.
  if (pwrite(file.descriptor(), text.data(), text.size(), 0) > 0) fdatasync(file.descriptor());
}

}  // namespace

RunLock::RunLock(const Path& folder, const std::string& host, double lease_seconds) {
  const Path path = folder / fmt::format("{}{}", kPrefix, host);
  // A killed holder takes a moment to let go, and one that ends in good order removes the file.
  for (const Stopwatch clock;; usleep(20'000)) {
    file_ = std::make_unique<File>(path, O_RDWR | O_CREAT);
    const bool locked = flock(file_->descriptor(), LOCK_EX | LOCK_NB) == 0;
    if (!locked && errno != EWOULDBLOCK) throw_file_error("lock", path);
    if (locked && still_ours()) break;
    if (clock.seconds() > lease_seconds / 10) refuse(path);
  }
  renew(*file_, 0);
  renewer_ = run_periodically(lease_seconds / 10, [this, count = int64_t{0}]() mutable { renew(*file_, ++count); });
  try {
    wait_out_other_machines(folder, lease_seconds);
  } catch (...) {
    unlink(path.c_str());
    throw;
  }
}

RunLock::~RunLock() {
  if (still_ours()) unlink(file_->path().c_str());
}

void RunLock::wait_out_other_machines(const Path& folder, double lease_seconds) const {
  std::map<Path, std::string> others;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(kPrefix) && name != file_->path().filename()) others[entry] = first_line(entry);
  }
  if (others.empty()) return;
  log_info("{} was last used on another machine; waiting {} to see that it has ended there", folder.string(),
           format_duration(lease_seconds));
  for (const Stopwatch clock; clock.seconds() < lease_seconds;
       usleep(static_cast<useconds_t>(lease_seconds * 25'000))) {
    for (const auto& [path, content] : others) {
      if (const std::string now = first_line(path); !now.empty() && now != content) refuse(path);
    }
  }
  for (const auto& [path, content] : others) std::filesystem::remove(path);
}

bool RunLock::still_ours() const {
  struct stat held{};
  struct stat named{};
  return fstat(file_->descriptor(), &held) == 0 && stat(file_->path().c_str(), &named) == 0 &&
         held.st_ino == named.st_ino;
}

void RunLock::check() const {
  require(still_ours(), "{}: the run folder was removed, or taken over on another machine",
          file_->path().parent_path().string());
}

}  // namespace kronika::train
