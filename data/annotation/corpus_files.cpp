#include "data/annotation/corpus_files.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "base/lines.h"
#include "data/annotation/parsing.h"
#include "data/tokenizer/unicode.h"

namespace kronika::data {
namespace {

/// So that a small export cannot fill the memory with copies of one long text.
constexpr int kMaxUsesOfText = 32;

bool is_hidden(const Path& member) {
  return std::ranges::any_of(member, [](const Path& part) {
    return (part.native().starts_with('.') && part != "." && part != "..") || part == "__MACOSX";
  });
}

Path without_compression(Path path) {
  const Path extension = path.extension();
  if (extension == ".gz" || extension == ".xz" || extension == ".zst" || extension == ".bz2") path.replace_extension();
  return path;
}

[[noreturn]] void throw_too_large(std::string_view name) {
  throw Error("{}: larger than {} MiB unpacked; cut it into several files", name, kMaxAnnotatedBytes >> 20);
}

void drop_byte_order_mark(std::string& content) {
  if (content.starts_with(kByteOrderMark)) content.erase(0, kByteOrderMark.size());
}

/// Where a piece ends: after the last blank line in the text's second half, or else its last line; 0 if there is none.
size_t piece_end(std::string_view text) {
  const std::string_view start = without_leading_space(text);
  if (start.starts_with("<?xml") || start.starts_with("<PcGts") || start.starts_with("<alto")) return 0;
  for (const std::string_view blank : {"\n\n", "\n\r\n"}) {
    const size_t found = text.substr(text.size() / 2).rfind(blank);
    if (found != std::string_view::npos) return text.size() / 2 + found + blank.size();
  }
  return text.rfind('\n') + 1;
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<unsigned char>(text[at]);
    if (byte == '%' && at + 2 < text.size()) {
      const char* digits = text.data() + at + 1;
      if (unsigned char value = 0; std::from_chars(digits, digits + 2, value, 16).ptr == digits + 2) {
        byte = value;
        at += 2;
      }
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

/// The part after the host, or the argument of Label Studio's `/data/local-files/?d=`; with a slash in front.
std::string path_of_url(std::string_view url) {
  if (const size_t argument = url.find("?d="); argument != std::string_view::npos) {
    return std::string("/").append(url.substr(argument + 3));
  }
  const size_t scheme = url.find("://");
  const size_t path = url.find('/', scheme == std::string_view::npos ? 0 : scheme + 3);
  return path == std::string_view::npos ? "/" : std::string(url.substr(path, url.find('?', path) - path));
}

}  // namespace

bool is_single_document(const Path& name) {
  const std::string extension = extension_in_lower_case(name);
  return extension == ".xml" || extension == ".txt";
}

bool is_image(const Path& name) {
  constexpr std::array kExtensions{".jpg", ".jpeg", ".jp2", ".png", ".tif", ".tiff", ".gif", ".webp", ".djvu", ".pdf"};
  return std::ranges::count(kExtensions, extension_in_lower_case(name)) > 0;
}

void CorpusFile::load() {
  require(failure.empty(), "{}", failure);
  if (!unread) return;
  const Path path = *std::exchange(unread, std::nullopt);
  InputStream stream({path}, false);
  if (stream.next_member())
    FileWalk().read_member(stream, *this, [this](CorpusFile&& read) { *this = std::move(read); });
  require(failure.empty(), "{}", failure);
}

void FileWalk::walk(const Path& path, const Visit& visit) {
  for_each_input_file(path, [&](const InputFile& input) {
    const auto from = [&](const Path& folder) { return input.path.lexically_relative(folder); };
    const bool based = base && input.path != kStandardInput;
    const Path relative = based ? normal_absolute(input.path).lexically_relative(*base)
                                : (input.found_in_folder ? from(path) : path.filename());
    CorpusFile file{.name = input.name(),
                    .relative = without_compression(relative),
                    .named = !input.found_in_folder,
                    .bytes = input.bytes,
                    .position = passed_bytes_ + input.bytes};
    // Small pages are left to whoever loads them, so that many are read at once.
    constexpr int64_t kSmallBytes = 4 << 20;
    const bool compressed = file.relative != relative;
    const bool small = input.bytes > 0 && input.bytes <= (compressed ? kSmallBytes / 16 : kSmallBytes);
    if (is_single_document(file.relative) ? small : is_image(relative) && !file.named) {
      file.unread = input.path;
      if (!wanted || wanted(file)) visit(std::move(file));
    } else {
      open(input, std::move(file), based || input.found_in_folder ? without_compression(relative) : Path(), visit);
    }
    passed_bytes_ += input.bytes;
  });
}

void FileWalk::open(const InputFile& input, CorpusFile file, const Path& archive, const Visit& visit) const {
  std::optional<InputStream> stream;
  for (bool first = true;; first = false) {
    std::optional<std::string> member;
    try {
      if (first) stream.emplace(input, true);
      member = stream->next_member();
    } catch (const Error& failure) {
      file.failure = failure.what();
    }
    if (!member) {
      if ((first || !file.failure.empty()) && (!wanted || wanted(file))) visit(std::move(file));
      return;
    }
    if (is_hidden(*member)) continue;
    CorpusFile inner{.name = file.name + "/" + *member,
                     .relative = (archive / Path(*member).relative_path()).lexically_normal()};
    if (member->empty()) inner = file;
    if (wanted && !wanted(inner)) continue;
    read_member(*stream, std::move(inner), visit);
    if (member->empty() || stream->failed()) return;
  }
}

void FileWalk::read_member(InputStream& stream, CorpusFile file, const Visit& visit) const {
  constexpr size_t kBlockBytes = 16 << 10;
  const bool in_pieces = piece_bytes > 0 && extension_in_lower_case(file.relative) != ".xml" &&
                         extension_in_lower_case(file.relative) != ".json";
  std::string content;
  const auto hand_over = [&](CorpusFile piece, std::string text) {
    piece.content = std::move(text);
    drop_byte_order_mark(piece.content);
    piece.bytes = std::ssize(piece.content);
    piece.position = passed_bytes_ + stream.bytes_read();
    visit(std::move(piece));
  };
  std::array<char, kBlockBytes> block;
  for (size_t due = piece_bytes; file.named || !is_image(file.relative);) {
    try {
      const size_t count = stream.read(block);
      if (count == 0) break;
      if (content.size() + count > kMaxAnnotatedBytes) throw_too_large(file.name);
      content.append(block.data(), count);
    } catch (const Error& failure) {
      file.failure = failure.what();
      content.clear();
      break;
    }
    if (!in_pieces || content.size() < due) continue;
    const size_t end = piece_end(content);
    due = end == 0 ? 2 * due : piece_bytes;
    if (end == 0) continue;
    hand_over(file, content.substr(0, end));
    file.first_line += std::ranges::count(std::string_view(content).substr(0, end), '\n');
    content.erase(0, end);
  }
  hand_over(std::move(file), std::move(content));
}

void for_each_corpus_file(const Path& path, const std::function<void(CorpusFile&&)>& visit) {
  FileWalk().walk(path, [&](CorpusFile&& file) {
    if (file.named || !is_image(file.relative)) file.load();
    require(!file.named || !file.content.empty() || !std::filesystem::is_regular_file(path), "{}: the file is empty",
            file.name);
    visit(std::move(file));
  });
}

void PageTexts::load() {
  size_t bytes = 0;
  for_each_corpus_file(*location_, [&](CorpusFile&& file) {
    if (file.content.find('\0') != std::string::npos) file.content = std::string(1, '\0');  // a scan takes no room
    bytes += file.content.size();
    require(bytes <= kMaxAnnotatedBytes, "{}: more than {} MiB of texts", location_->string(),
            kMaxAnnotatedBytes >> 20);
    std::string name = file.relative.filename();
    pages_.emplace(std::move(name), Page{std::move(file)});
  });
}

PageTexts::Page* PageTexts::find(const std::string& path) {
  Page* found = nullptr;
  int candidates = 0;
  for (auto [entry, end] = pages_.equal_range(Path(path).filename()); entry != end; ++entry) {
    const std::string relative = "/" + entry->second.file.relative.native();
    if (relative == path) return &entry->second;
    if (!relative.ends_with(path) && !path.ends_with(relative)) continue;
    found = &entry->second;
    ++candidates;
  }
  require(candidates <= 1, "{}: several files could be {}", location_->string(), path);
  return found;
}

std::string_view PageTexts::text_at(std::string_view url) {
  require(location_.has_value(),
          "the export names its texts by URL, as {}, and none is fetched; give their folder or archive with --texts",
          quoted_text(url));
  if (pages_.empty()) load();
  const std::string path = path_of_url(url);
  Page* page = find(path);
  if (page == nullptr) page = find(percent_decoded(path));
  require(page != nullptr, "{}: the text {} is not there", location_->string(), path.substr(1));
  require(++page->uses <= kMaxUsesOfText, "{}: more than {} tasks name this text", page->file.name, kMaxUsesOfText);
  check_text(page->file.content, page->file.name);
  return page->file.content;
}

}  // namespace kronika::data
