#include "data/corpus/ocr/printed_text.h"

#include <algorithm>

namespace kronika::data {

PrintedText::PrintedText(std::span<const PrintedLine> lines, bool part_regions) {
  std::string printed;
  for (const PrintedLine* previous = nullptr; const PrintedLine& line : lines) {
    if (previous != nullptr) {
      const bool blank = part_regions ? previous->region != line.region : line.after_blank;
      // No mark joins across a form feed.
      printed.append(blank ? 2 : 1, previous->link == Link::by_marks ? '\n' : '\f');
    }
    lines_.push_back({printed.size(), printed.size() + line.text.size()});
    printed += line.text;
    previous = &line;
  }
  std::vector<Range> breaks = find_word_breaks(printed);
  for (size_t line = 0; line + 1 < lines.size(); ++line) {
    const Range gap{lines_[line].end, lines_[line + 1].begin};
    printed.replace(gap.begin, gap.size(), gap.size(), '\n');
    if (lines[line].link == Link::always) breaks.push_back(gap);
  }
  std::ranges::sort(breaks);
  joined_ = JoinedText(printed, std::move(breaks));
}

std::vector<std::pair<size_t, Range>> PrintedText::lines_of(Range bytes) const {
  const Range printed = joined_.original(bytes);
  std::vector<std::pair<size_t, Range>> parts;
  for (auto line = std::ranges::upper_bound(lines_, printed.begin, {}, &Range::end);
       line != lines_.end() && line->begin < printed.end; ++line) {
    parts.emplace_back(line - lines_.begin(), Range{std::max(printed.begin, line->begin) - line->begin,
                                                    std::min(printed.end, line->end) - line->begin});
  }
  return parts;
}

}  // namespace kronika::data
