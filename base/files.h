#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace kronika {

using Path = std::filesystem::path;

/// An open file whose failures, a full disk among them, are Errors that name it.
class File {
 public:
  /// `flags` are those of open(2).
  File(Path path, int flags);
  static File standard_output();
  static File create(Path path);
  static File append(Path path);
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  /// Fills `bytes` from `offset`; a file that ends earlier is reported as cut short.
  void read(int64_t offset, std::span<std::byte> bytes) const;
  /// Returns once what was written is on the disk.
  void sync();

  int64_t size() const;
  int descriptor() const { return descriptor_; }
  const Path& path() const { return path_; }

 private:
  File(int descriptor, Path path) : path_(std::move(path)), descriptor_(descriptor) {}

  Path path_;
  int descriptor_;
};

/// A read-only mapping of a whole file.
class MappedFile {
 public:
  explicit MappedFile(const Path& path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  std::span<const std::byte> bytes() const { return bytes_; }

 private:
  std::span<const std::byte> bytes_;
};

std::string read_file(const Path& path);

/// A file that is written under a temporary name and replaces its target at `commit`. Readers see the old content or
/// the new, never a part, whenever the process or the machine dies.
class StagedFile {
 public:
  explicit StagedFile(const Path& target);
  ~StagedFile();
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;

  File& file() { return file_; }
  void commit();

 private:
  Path target_;
  File file_;
};

void write_file_atomically(const Path& path, std::string_view content);

/// A folder that is filled under a temporary name and appears whole at `commit`, or not at all.
class StagedFolder {
 public:
  explicit StagedFolder(const Path& target);
  ~StagedFolder();
  StagedFolder(const StagedFolder&) = delete;
  StagedFolder& operator=(const StagedFolder&) = delete;

  const Path& path() const { return staging_; }
  /// Syncs the files and renames the folder, replacing the target if there is one.
  void commit();

 private:
  Path target_;
  Path staging_;
};

/// Removes what killed writers left in `folder`. The caller must be the only one who writes there.
void remove_staging_leftovers(const Path& folder);

/// Refuses an output file that exists, unless `overwrite` is set, or that cannot be made.
void check_output_file(const Path& file, bool overwrite);

/// Refuses an output folder that holds anything, unless `overwrite` is set and it holds an earlier result of the
/// same kind, known by its file `marker`. So no option can delete an unrelated folder.
void check_output_folder(const Path& folder, std::string_view marker, bool overwrite);

}  // namespace kronika
