#include "data/annotation/corpus_files.h"

#include <algorithm>
#include <charconv>

#include "base/lines.h"
#include "data/annotation/parsing.h"

namespace kronika::data {
namespace {

/// So that a small export cannot fill the memory with copies of one long text.
constexpr int kMaxUsesOfText = 32;

std::string read_member(InputStream& stream, std::string_view name) {
  constexpr size_t kBlockBytes = 64 << 10;
  std::string content;
  std::vector<char> block(kBlockBytes);
  while (const size_t count = stream.read(block)) {
    require(content.size() + count <= kMaxAnnotatedBytes, "{}: larger than {} MiB unpacked; cut it into several files",
            name, kMaxAnnotatedBytes >> 20);
    content.append(block.data(), count);
  }
  if (content.starts_with(kByteOrderMark)) content.erase(0, kByteOrderMark.size());
  return content;
}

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

void for_each_corpus_file(const Path& path, const std::function<void(CorpusFile&&)>& visit) {
  for (const InputFile& input : list_input_files({&path, 1})) {
    const Path relative =
        without_compression(input.found_in_folder ? input.path.lexically_relative(path) : path.filename());
    InputStream stream(input, true);
    std::optional<std::string> member = stream.next_member();
    if (!member) visit({input.name(), relative, !input.found_in_folder, ""});
    for (; member; member = stream.next_member()) {
      if (member->empty()) {
        visit({input.name(), relative, !input.found_in_folder, read_member(stream, input.name())});
      } else if (!is_hidden(*member)) {
        const std::string name = input.name() + "/" + *member;
        visit({name, (input.found_in_folder ? relative / *member : Path(*member)).lexically_normal(), false,
               read_member(stream, name)});
      }
    }
  }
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
