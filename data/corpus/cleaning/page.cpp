#include "data/corpus/cleaning/page.h"

#include <fmt/format.h>

#include <algorithm>

#include "data/tokenizer/unicode.h"

namespace kronika::data {
namespace {

void cut_into_pages(std::string_view text, const std::string& id, int64_t first_line, std::vector<CorpusPage>& pages) {
  constexpr size_t kLeastBytes = 100;
  const size_t first_page = pages.size();
  size_t sheet = first_page;  // the first page after the last form feed
  size_t bytes = 0;           // of the open page; 0 if there is none
  bool after_blank = false;
  const auto add = [&](CorpusPage& page, std::string_view line, bool parted) {
    if (parted) {
      page.lines.back().link = Link::never;
      page.lines.push_back({.region = page.lines.size()});
    }
    page.lines.push_back({.text = std::string(line), .region = page.lines.size()});
  };
  const auto end_sheet = [&] {
    if (bytes > 0 && bytes < kLeastBytes && pages.size() > sheet + 1) {
      bool parted = true;
      for (const PrintedLine& line : pages.back().lines) {
        if (!line.text.empty()) add(pages[pages.size() - 2], line.text, parted);
        parted = line.text.empty();
      }
      pages.pop_back();
    }
    sheet = pages.size();
    bytes = 0;
  };
  for (Lines lines(text); const auto whole = lines.next();) {
    bool fed = false;
    for (std::string_view line : split_at(*whole, '\f')) {
      if (std::exchange(fed, true)) end_sheet();
      // Files that were joined end to end keep their byte order marks.
      if (line.starts_with(kByteOrderMark)) line = stripped(line.substr(kByteOrderMark.size()));
      if (line.empty()) {
        after_blank = true;
        continue;
      }
      if (after_blank && bytes >= kLeastBytes) bytes = 0;
      if (bytes == 0) pages.push_back({fmt::format("{}:{}", id, first_line - 1 + lines.number())});
      add(pages.back(), line, std::exchange(after_blank, false) && bytes > 0);
      bytes += line.size();
    }
  }
  end_sheet();
  if (pages.size() == first_page + 1 && first_line == 1) pages.back().id = id;
}

}  // namespace

std::string CorpusPage::paragraphs() const {
  const PrintedText printed(lines, true);
  std::string text;
  text.reserve(printed.text().size());
  for (std::string_view rest = printed.text(); !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    const size_t breaks = std::min(rest.find_first_not_of('\n', line.size()), rest.size()) - line.size();
    // Two part regions, and four stand around an empty line.
    text.append(line).append(breaks >= 4 ? "\n\n" : breaks >= 2 ? "\n" : breaks == 1 ? " " : "");
    rest.remove_prefix(line.size() + breaks);
  }
  std::ranges::replace(text, '\r', ' ');
  return text;
}

CorpusPage CorpusPage::extract(const std::vector<bool>& chosen) {
  CorpusPage taken{.id = id, .has_lines = has_lines};
  std::vector<PrintedLine> kept;
  for (size_t index = 0; index < lines.size(); ++index) {
    PrintedLine& line = lines[index];
    if (index + 1 < lines.size() && chosen[index] != chosen[index + 1]) {
      if (line.link == Link::always) line.text += '-';
      line.link = Link::never;
    }
    if (line.text.empty() && (kept.empty() || kept.back().text.empty())) continue;
    (chosen[index] ? taken.lines : kept).push_back(std::move(line));
  }
  if (!kept.empty() && kept.back().text.empty()) kept.pop_back();
  lines = std::move(kept);
  return taken;
}

std::vector<CorpusPage> read_corpus_pages(const CorpusFile& file, std::optional<Format> format, Notes& notes) {
  const ReadOptions options{.input_format = format, .annotated = false};
  // A list of words, one a line, must not pass for CoNLL.
  if (!format && extension_in_lower_case(file.relative) == ".txt" && !may_be_ocr(file.content, file.relative)) {
    format = Format::text;
  } else {
    format = choose_format(file, options, notes);
  }
  std::vector<CorpusPage> pages;
  const std::string id = repaired_utf8(file.relative.native());
  if (format && is_ocr(*format)) {
    std::optional<PrintedPage> page = read_printed_page(file.content, file.name);
    if (accept_ocr(file, *format, page ? std::optional(page->format) : std::nullopt, notes) && page) {
      pages.push_back({id, std::move(page->lines), page->has_lines});
    }
  } else if (format == Format::text) {
    check_text(file.content, file.name, file.first_line);
    cut_into_pages(file.content, id, file.first_line, pages);
  } else if (format) {
    PageTexts no_texts(std::nullopt);
    for (const Document& document : parse_file(file, *format, options, notes, no_texts)) {
      cut_into_pages(document.text, document.id, 1, pages);
    }
  }
  return pages;
}

}  // namespace kronika::data
