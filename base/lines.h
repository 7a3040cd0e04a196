#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"

struct archive;

namespace kronika {

/// The path that stands for standard input.
constexpr std::string_view kStandardInput = "-";
constexpr int64_t kMaxLineBytes = int64_t{256} << 20;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

bool is_utf8(std::string_view text);
[[noreturn]] void throw_not_utf8(std::string_view place);

struct InputFile {
  Path path;
  int64_t bytes = 0;  // on the disk; 0 for a pipe
  bool found_in_folder = false;

  /// For messages.
  std::string name() const;
};

/// Ends the name of a folder in which an unfinished output grows. Such a folder is never an input.
constexpr std::string_view kUnfinishedSuffix = ".kronika-partial";

std::string extension_in_lower_case(const Path& path);
/// Without dots and a final slash; links stay.
Path normal_absolute(const Path& path);

/// Visits a file, or the files below a folder that are not hidden, sorted by path. It holds only the names in the
/// folders on its way. A missing `path` is an Error; whoever opens a file finds out if it is unreadable.
void for_each_input_file(const Path& path, const std::function<void(const InputFile&)>& visit);

/// The files that `paths` name, with each folder replaced by the files below it that are not hidden, sorted by path.
/// Whatever is missing, unreadable or empty is an Error; only a file found in a folder may be empty.
std::vector<InputFile> list_input_files(std::span<const Path> paths);

/// The bytes of a file that is plain or compressed with gzip, xz, zstd or bzip2.
class InputStream {
 public:
  /// With `open_archives`, each regular file in a tar or zip archive is a member; else the file is the only one.
  InputStream(const InputFile& input, bool open_archives);

  /// Moves to the next member and returns its path in the archive, or "" if the file is no archive. Nothing after the
  /// last; an empty file has none.
  std::optional<std::string> next_member();
  /// The count of bytes put into `buffer`; 0 at the member's end.
  size_t read(std::span<char> buffer);
  /// Before decompression.
  int64_t bytes_read() const;
  const std::string& name() const { return name_; }
  /// Whether an Error has left nothing more to read.
  bool failed() const { return failed_; }

 private:
  [[noreturn]] void throw_read_error() const;

  std::string name_;
  std::string member_;
  bool failed_ = false;
  std::optional<File> file_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

/// Streams the lines of UTF-8 text, plain or compressed with gzip, xz, zstd or bzip2. A line ends with LF, CRLF or CR,
/// and a byte order mark is not a part of the first.
class LineReader {
 public:
  explicit LineReader(const InputFile& input);

  /// The next line, without its end and valid until the next call; nothing after the last.
  std::optional<std::string_view> next();
  /// "FILE:LINE" of the line last returned.
  std::string place() const;
  /// Before decompression.
  int64_t bytes_read() const { return stream_.bytes_read(); }

 private:
  std::optional<std::string_view> read_to_line_feed();
  bool fill_buffer();

  InputStream stream_;
  bool exhausted_;
  std::string buffer_;
  size_t begin_ = 0;  // buffer_[begin_, end_) is not handed out yet
  size_t end_ = 0;
  std::optional<std::string_view> after_carriage_return_;
  int64_t line_number_ = 0;
};

}  // namespace kronika
