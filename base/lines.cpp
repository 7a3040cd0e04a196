#include "base/lines.h"

#include <archive.h>
#include <archive_entry.h>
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
  Utf8Locale() : locale_(newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)), previous_(uselocale(locale_)) {}
  ~Utf8Locale() {
    uselocale(previous_);
    if (locale_ != nullptr) freelocale(locale_);
  }
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;

 private:
  locale_t locale_;
  locale_t previous_;
};

void add_input(const Path& path, bool in_folder, std::vector<InputFile>& files) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || access(path.c_str(), R_OK) != 0) throw_file_error("read", path);
  if (!S_ISDIR(status.st_mode)) {
    const bool regular = S_ISREG(status.st_mode);
    require(in_folder || !regular || status.st_size > 0, "{}: the file is empty", path.string());
    if (regular || !in_folder) files.push_back({path, regular ? status.st_size : 0, in_folder});
    return;
  }
  if (in_folder && fs::is_symlink(path)) {
    for (Path above = fs::absolute(path); above.has_relative_path();) {
      above = above.parent_path();
      require(!fs::equivalent(above, path), "{}: this link leads back to a folder above it", path.string());
    }
  }
  std::vector<Path> children;
  for (const auto& entry : fs::directory_iterator(path)) {
    if (!entry.path().filename().string().starts_with('.')) children.push_back(entry.path());
  }
  std::ranges::sort(children);
  for (const Path& child : children) add_input(child, true, files);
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

std::vector<InputFile> list_input_files(std::span<const Path> paths) {
  std::vector<InputFile> files;
  for (const Path& path : paths) {
    const size_t before = files.size();
    if (path == kStandardInput) {
      files.push_back({path});
    } else {
      add_input(path, false, files);
    }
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
  while (true) {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(archive_.get(), &entry);
    if (status == ARCHIVE_EOF) return std::nullopt;
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) throw_read_error();
    if (archive_format(archive_.get()) == ARCHIVE_FORMAT_RAW) return "";
    const char* path = archive_entry_pathname(entry);
    if (path == nullptr || *path == 0) throw_read_error();
    if (archive_entry_filetype(entry) == AE_IFREG) return path;
  }
}

size_t InputStream::read(std::span<char> buffer) {
  const la_ssize_t count = archive_read_data(archive_.get(), buffer.data(), buffer.size());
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
  throw Error("{}: the file is damaged or cut short ({})", name_, reason != nullptr ? reason : "it ends too early");
}

}  // namespace kronika
