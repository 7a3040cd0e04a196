#include "base/lines.h"

#include <archive.h>
#include <archive_entry.h>
#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unicode/ustring.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cstring>
#include <utility>

#include "base/error.h"

namespace kronika {
namespace fs = std::filesystem;
namespace {

constexpr size_t kBlockBytes = 64 << 10;

/// libarchive gives names in the encoding of the thread's locale.
class Utf8Locale {
 public:
  Utf8Locale() : previous_(uselocale(loaded())) {}
  ~Utf8Locale() { uselocale(previous_); }
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;

 private:
  static locale_t loaded() {
    static const locale_t kLocale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    return kLocale;
  }

  locale_t previous_;
};

void visit_input(const Path& path, bool in_folder, const std::function<void(const InputFile&)>& visit) {
  struct stat status{};
  const bool found = stat(path.c_str(), &status) == 0;
  if (!found && !in_folder) throw_file_error("read", path);
  if (!S_ISDIR(status.st_mode) || (in_folder && access(path.c_str(), R_OK | X_OK) != 0)) {
    const bool regular = S_ISREG(status.st_mode);
    if (regular || !found || !in_folder || S_ISDIR(status.st_mode))
      visit({path, regular ? status.st_size : 0, in_folder});
    return;
  }
  if (in_folder && fs::is_symlink(path)) {
    for (Path above = fs::absolute(path); above.has_relative_path();) {
      above = above.parent_path();
      require(!fs::equivalent(above, path), "{}: this link leads back to a folder above it", path.string());
    }
  }
  // A folder may hold a million pages, so the names share one buffer.
  std::string names;
  std::vector<uint32_t> starts;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
  if (!folder) throw_file_error("read", path);
  for (errno = 0; const dirent* entry = readdir(folder.get()); errno = 0) {
    const std::string_view name = entry->d_name;
    if (name.starts_with('.') || name.ends_with(kUnfinishedSuffix)) continue;
    require(names.size() < UINT32_MAX, "{}: too many files for one folder", path.string());
    starts.push_back(static_cast<uint32_t>(names.size()));
    names.append(name).push_back('\0');
  }
  if (errno != 0) throw_file_error("read", path);
  std::ranges::sort(starts,
                    [&](uint32_t left, uint32_t right) { return std::strcmp(&names[left], &names[right]) < 0; });
  for (const uint32_t start : starts) visit_input(path / &names[start], true, visit);
}

}  // namespace

bool is_utf8(std::string_view text) {
  require(text.size() <= INT32_MAX, "a text of 2 GiB or more cannot be read in one piece");
  UErrorCode status = U_ZERO_ERROR;
  u_strFromUTF8(nullptr, 0, nullptr, text.data(), static_cast<int32_t>(text.size()), &status);
  return status != U_INVALID_CHAR_FOUND;
}

void throw_not_utf8(std::string_view place) {
  throw Error("{}: not UTF-8 text, or cut short; convert other encodings first, as with `iconv -f CP1250 -t UTF-8`",
              place);
}

std::string InputFile::name() const { return path == kStandardInput ? "standard input" : path.string(); }

std::string extension_in_lower_case(const Path& path) {
  std::string extension = path.extension();
  for (char& byte : extension) byte = static_cast<char>(std::tolower(static_cast<unsigned char>(byte)));
  return extension;
}

Path normal_absolute(const Path& path) {
  const Path whole = fs::absolute(path).lexically_normal();
  return whole.has_filename() ? whole : whole.parent_path();
}

void for_each_input_file(const Path& path, const std::function<void(const InputFile&)>& visit) {
  path == kStandardInput ? visit({path}) : visit_input(path, false, visit);
}

std::vector<InputFile> list_input_files(std::span<const Path> paths) {
  std::vector<InputFile> files;
  for (const Path& path : paths) {
    const size_t before = files.size();
    for_each_input_file(path, [&files](const InputFile& file) {
      if (file.path != kStandardInput) {
        if (access(file.path.c_str(), R_OK) != 0) throw_file_error("read", file.path);
        require(file.bytes > 0 || file.found_in_folder || !fs::is_regular_file(file.path), "{}: the file is empty",
                file.name());
      }
      files.push_back(file);
    });
    require(files.size() > before, "{}: the folder holds no files", path.string());
  }
  return files;
}

InputStream::InputStream(const InputFile& input, bool open_archives)
    : name_(input.name()), archive_(archive_read_new(), archive_read_free) {
  if (!archive_) throw std::bad_alloc();
  if (input.path != kStandardInput) file_.emplace(input.path, O_RDONLY);
  for (const auto support :
       {archive_read_support_filter_gzip, archive_read_support_filter_xz, archive_read_support_filter_zstd,
        archive_read_support_filter_bzip2, archive_read_support_format_raw, archive_read_support_format_empty}) {
    support(archive_.get());
  }
  if (open_archives) {
    archive_read_support_format_tar(archive_.get());
    archive_read_support_format_zip(archive_.get());
  }
  const int descriptor = file_ ? file_->descriptor() : STDIN_FILENO;
  if (archive_read_open_fd(archive_.get(), descriptor, kBlockBytes) != ARCHIVE_OK) throw_read_error();
}

std::optional<std::string> InputStream::next_member() {
  const Utf8Locale names_in_utf8;
  member_.clear();
  while (true) {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(archive_.get(), &entry);
    if (status == ARCHIVE_EOF) return std::nullopt;
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) throw_read_error();
    if (archive_format(archive_.get()) == ARCHIVE_FORMAT_RAW) return "";
    const char* path = archive_entry_pathname(entry);
    if (path == nullptr || *path == 0) throw_read_error();
    if (archive_entry_filetype(entry) != AE_IFREG) continue;
    member_ = std::string("/") + path;
    return path;
  }
}

size_t InputStream::read(std::span<char> buffer) {
  const la_ssize_t count = archive_read_data(archive_.get(), buffer.data(), buffer.size());
  failed_ = count == ARCHIVE_FATAL;
  if (count < 0) throw_read_error();
  return count;
}

int64_t InputStream::bytes_read() const { return archive_filter_bytes(archive_.get(), -1); }

LineReader::LineReader(const InputFile& input) : stream_(input, false), exhausted_(!stream_.next_member()) {}

std::optional<std::string_view> LineReader::next() {
  std::optional<std::string_view> line = std::exchange(after_carriage_return_, std::nullopt);
  if (!line) line = read_to_line_feed();
  if (!line) return line;
  if (const size_t end = line->find('\r'); end != std::string_view::npos) {
    after_carriage_return_ = line->substr(end + 1);
    line = line->substr(0, end);
  }
  const bool first = ++line_number_ == 1;
  if (first && line->starts_with(kByteOrderMark)) line->remove_prefix(kByteOrderMark.size());
  // NUL is valid UTF-8, but at the start of a file it is the mark of UTF-16 or of an archive.
  if (!is_utf8(*line) || (first && line->find('\0') != std::string_view::npos)) {
    throw_not_utf8(place());
  }
  return line;
}

std::string LineReader::place() const { return fmt::format("{}:{}", stream_.name(), line_number_); }

std::optional<std::string_view> LineReader::read_to_line_feed() {
  const auto unread = [this] { return std::string_view(buffer_).substr(begin_, end_ - begin_); };
  size_t size = unread().find('\n');
  while (size == std::string_view::npos && end_ - begin_ <= kMaxLineBytes) {
    const size_t searched = end_ - begin_;
    if (!fill_buffer()) break;
    size = unread().find('\n', searched);
  }
  if (begin_ == end_) return std::nullopt;
  std::string_view line = unread().substr(0, size);
  require(line.size() <= kMaxLineBytes, "{}:{}: the line is longer than {} MiB; break it into paragraphs",
          stream_.name(), line_number_ + 1, kMaxLineBytes >> 20);
  begin_ = std::min(begin_ + line.size() + 1, end_);
  while (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

bool LineReader::fill_buffer() {
  if (exhausted_) return false;
  if (begin_ > 0) std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  buffer_.resize(std::max(buffer_.size(), end_ + kBlockBytes));
  const size_t count = stream_.read({buffer_.data() + end_, kBlockBytes});
  end_ += count;
  exhausted_ = count == 0;
  return !exhausted_;
}

void InputStream::throw_read_error() const {
  const char* reason = archive_error_string(archive_.get());
  throw Error("{}{}: the file is damaged or cut short ({})", name_, member_,
              reason != nullptr ? reason : "it ends too early");
}

}  // namespace kronika
