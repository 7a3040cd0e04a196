#include "base/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.h"

namespace kronika {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kStagingMark = ".partial-";

Path staging_path(const Path& target, std::string_view role) {
  return target.parent_path() / fmt::format(".{}{}{}-{}", target.filename().string(), kStagingMark, role, getpid());
}

/// Absolute, through links and without a final slash, so that a sibling is on the same file system.
Path resolved(const Path& path) {
  const Path whole = fs::weakly_canonical(fs::absolute(path));
  return whole.has_filename() ? whole : whole.parent_path();
}

void sync_path(const Path& path) { File(path, O_RDONLY).sync(); }

void rename_or_throw(const Path& from, const Path& to) {
  if (rename(from.c_str(), to.c_str()) != 0) throw_file_error("replace", to);
}

}  // namespace

File::File(Path path, int flags) : path_(std::move(path)), descriptor_(open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) throw_file_error((flags & O_CREAT) != 0 ? "write" : "read", path_);
}

File File::standard_output() { return {fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "standard output"}; }
File File::create(Path path) { return {std::move(path), O_WRONLY | O_CREAT | O_TRUNC}; }
File File::append(Path path) { return {std::move(path), O_WRONLY | O_CREAT | O_APPEND}; }
File::~File() { close(descriptor_); }

void File::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()));
    if (count < 0) throw_file_error("write", path_);
    bytes = bytes.subspan(count);
  }
}

void File::read(int64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(descriptor_, bytes.data(), bytes.size(), offset));
    if (count < 0) throw_file_error("read", path_);
    require(count > 0, "{}: the file is cut short", path_.string());
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void File::sync() {
  // EINVAL: some network file systems cannot sync a folder.
  if (fsync(descriptor_) != 0 && errno != EINVAL) throw_file_error("write", path_);
}

int64_t File::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) throw_file_error("read", path_);
  require(!S_ISDIR(status.st_mode), "{}: this is a folder, not a file", path_.string());
  return status.st_size;
}

MappedFile::MappedFile(const Path& path) {
  const File file(path, O_RDONLY);
  const auto size = static_cast<size_t>(file.size());
  if (size == 0) return;
  const void* data = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.descriptor(), 0);
  if (data == MAP_FAILED) throw_file_error("map", path);
  bytes_ = {static_cast<const std::byte*>(data), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
}

std::string read_file(const Path& path) {
  const File file(path, O_RDONLY);
  std::string content(file.size(), '\0');
  file.read(0, std::as_writable_bytes(std::span(content)));
  return content;
}

StagedFile::StagedFile(const Path& target)
    : target_(resolved(target)), file_(File::create(staging_path(target_, "new"))) {}

StagedFile::~StagedFile() { unlink(file_.path().c_str()); }

void StagedFile::commit() {
  file_.sync();
  rename_or_throw(file_.path(), target_);
  sync_path(target_.parent_path());
}

void write_file_atomically(const Path& path, std::string_view content) {
  StagedFile staged(path);
  staged.file().write(content);
  staged.commit();
}

StagedFolder::StagedFolder(const Path& target) : target_(resolved(target)), staging_(staging_path(target_, "new")) {
  std::error_code failure;
  fs::remove_all(staging_, failure);
  fs::create_directories(staging_, failure);
  require(!failure, "{}: cannot create the folder: {}", target.string(), failure.message());
}

StagedFolder::~StagedFolder() {
  std::error_code ignored;
  fs::remove_all(staging_, ignored);
}

void StagedFolder::commit() {
  for (const auto& entry : fs::recursive_directory_iterator(staging_)) sync_path(entry.path());
  sync_path(staging_);
  const Path replaced = staging_path(target_, "old");
  if (fs::exists(target_) && !fs::is_empty(target_)) rename_or_throw(target_, replaced);
  rename_or_throw(staging_, target_);
  sync_path(target_.parent_path());
  fs::remove_all(replaced);
}

void remove_staging_leftovers(const Path& folder) {
  for (const auto& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (name.starts_with('.') && name.find(kStagingMark) != std::string::npos) fs::remove_all(entry.path());
  }
}

void check_output_file(const Path& file, bool overwrite) {
  require(!fs::is_directory(file), "{}: this is a folder; the output is a file", file.string());
  require(overwrite || !fs::exists(file), "{}: the file exists; choose another or pass --overwrite", file.string());
  require(fs::is_directory(fs::absolute(file).parent_path()), "{}: its folder does not exist", file.string());
}

void check_output_folder(const Path& folder, std::string_view marker, bool overwrite) {
  if (!fs::exists(folder)) return;
  require(fs::is_directory(folder), "{}: this is a file; the output is a folder", folder.string());
  if (fs::is_empty(folder)) return;
  require(fs::exists(folder / marker), "{}: the folder holds other files; choose a new or empty one", folder.string());
  require(overwrite, "{}: a result is already there; choose another folder or pass --overwrite", folder.string());
}

}  // namespace kronika
