#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "data/annotation/split_words.h"
#include "data/corpus/ocr/alto_format.h"
#include "data/tokenizer/unicode.h"

namespace kronika::data::alto_format {
namespace {

struct String {
  Node node;
  std::string text;
  std::string_view part;   // SUBS_TYPE
  std::string_view whole;  // SUBS_CONTENT
  bool spaced = false;     // an SP precedes it
};

struct TextLine {
  Node node;
  std::vector<String> strings;
  bool hyphenated = false;
  bool runs_on = false;
  MeanConfidence confidence;
  size_t rank = SIZE_MAX;
};

/// Returns whether the line has any SP.
bool read_strings(TextLine& line) {
  bool spaced = false;
  bool any_space = false;
  for (const Node child : line.node.children()) {
    const std::string_view name = local_name(child);
    if (name == "SP") spaced = any_space = true;
    if (name == "HYP") line.hyphenated = !line.strings.empty();
    if (name != "String") continue;
    String word{.node = child, .spaced = spaced};
    std::string_view confidence;
    for (const pugi::xml_attribute attribute : child.attributes()) {
      const char* key = attribute.name();
      if (*key == 'C' && key == std::string_view("CONTENT")) word.text = stripped(attribute.value());
      if (*key == 'W' && key == std::string_view("WC")) confidence = attribute.value();
      if (*key == 'S' && key == std::string_view("SUBS_TYPE")) word.part = attribute.value();
      if (*key == 'S' && key == std::string_view("SUBS_CONTENT")) word.whole = stripped(attribute.value());
    }
    if (word.text.empty()) continue;
    if (std::exchange(line.hyphenated, false)) line.strings.back().text += '-';
    line.confidence.add(confidence);
    line.strings.push_back(std::move(word));
    spaced = false;
  }
  return any_space;
}

/// The blocks of a page: its top margin, print space and other margins, and within that as IDNEXT chains them.
std::vector<Node> ordered_blocks(Node sheet) {
  std::vector<Node> blocks;
  const auto place = [](Node space) {
    return local_name(space) == "TopMargin" ? 0 : local_name(space).ends_with("Margin") ? 2 : 1;
  };
  for (int turn = 0; turn < 3; ++turn) {
    for_each_element(sheet, [&](Node element) {
      if (element.parent() == sheet && place(element) != turn) return false;
      if (local_name(element) == "TextBlock") blocks.push_back(element);
      return local_name(element) != "TextBlock";
    });
  }
  std::unordered_map<std::string_view, size_t> by_id;
  std::unordered_set<std::string_view> followers;
  for (size_t index = 0; index < blocks.size(); ++index) {
    if (const auto id = blocks[index].attribute("ID")) by_id.emplace(id.value(), index);
    if (const auto next = blocks[index].attribute("IDNEXT")) followers.insert(next.value());
  }
  std::vector<Node> ordered;
  for (const bool heads_only : {true, false}) {  // a circle has no head
    for (size_t head = 0; head < blocks.size(); ++head) {
      if (heads_only && followers.contains(blocks[head].attribute("ID").value())) continue;
      for (size_t index = head; blocks[index];) {
        ordered.push_back(std::exchange(blocks[index], {}));
        const auto next = by_id.find(ordered.back().attribute("IDNEXT").value());
        if (next != by_id.end()) index = next->second;
      }
    }
  }
  return ordered;
}

/// A line stands where the order first names it, one of its words or a block around it. One that is not named follows
/// the line before it in its block, or else comes last.
void apply_reading_order(Node order, std::vector<TextLine>& lines) {
  std::unordered_map<std::string_view, size_t> ranks;
  for_each_element(order, [&ranks](Node element) {
    for (const std::string_view id : split_at(element.attribute("REF").value(), ' ')) {
      if (!id.empty()) ranks.emplace(id, ranks.size());
    }
    return true;
  });
  if (ranks.empty()) return;
  const TextLine* previous = nullptr;
  for (TextLine& line : lines) {
    const auto consider = [&](Node element) {
      const auto listed = ranks.find(element.attribute("ID").value());
      if (listed != ranks.end()) line.rank = std::min(line.rank, listed->second);
    };
    consider(line.node);
    for (const String& word : line.strings) consider(word.node);
    constexpr int kMaxLevels = 8;
    Node block = line.node.parent();
    for (int level = 0; level < kMaxLevels; ++level, block = block.parent()) consider(block);
    const bool follows = previous != nullptr && previous->node.parent() == line.node.parent();
    if (line.rank == SIZE_MAX && follows) line.rank = previous->rank;
    previous = &line;
  }
  std::ranges::stable_sort(lines, {}, &TextLine::rank);
}

/// The bytes of a word without the punctuation at its edges.
Range core_of(std::string_view word) {
  Range core{0, word.size()};
  const auto rest = [&] { return word.substr(core.begin, core.size()); };
  while (core.size() > 0 && is_punctuation(first_character(rest()).code)) core.begin += first_character(rest()).bytes;
  while (core.size() > 0 && is_punctuation(last_character(rest()).code)) core.end -= last_character(rest()).bytes;
  return core;
}

/// Spells two parts as the whole word has it (`Zuk-ker` is `Zucker`), and keeps the punctuation around them.
void respell(std::string& first, std::string& second, std::string_view whole) {
  const Range core = core_of(whole);
  const std::string parts = first + second;
  const Range printed = core_of(parts);
  if (core.size() == 0 || printed.size() == 0 || parts.find(' ') != std::string::npos) return;
  const std::string word =
      std::string(printed.begin > 0 ? std::string_view(parts).substr(0, printed.begin) : whole.substr(0, core.begin))
          .append(whole.substr(core.begin, core.size()))
          .append(printed.end < parts.size() ? std::string_view(parts).substr(printed.end) : whole.substr(core.end));
  if (count_characters(word) < 2) return;
  size_t joint = std::clamp<size_t>(word.size() - std::min(word.size(), second.size()), first_character(word).bytes,
                                    word.size() - last_character(word).bytes);
  while ((word[joint] & 0xC0) == 0x80) --joint;
  first = word.substr(0, joint);
  second = word.substr(joint);
}

/// Joins the word that HYP or SUBS_TYPE says is broken at the end of `line`. Without its other part it stays as
/// printed.
void join_last_word(TextLine& line, TextLine* next) {
  String& first = line.strings.back();
  if (!line.hyphenated && first.part != "HypPart1") return;
  if (next != nullptr) {
    // A speck at the start of the line may precede the second part.
    const auto marked = std::ranges::find(next->strings, "HypPart2", &String::part);
    if (marked != next->strings.end()) {
      std::rotate(next->strings.begin(), marked, marked + 1);
      if (marked != next->strings.begin()) next->strings[1].spaced = true;
    }
    const String& second = next->strings.front();
    line.runs_on = second.part == "HypPart2" || next->node.parent() == line.node.parent() || starts_lower(second.text);
  }
  const std::string_view stem = without_break_mark(first.text);
  if (!line.runs_on) {
    if (stem.size() == first.text.size()) first.text += '-';
    return;
  }
  if (!stem.empty()) first.text.resize(stem.size());
  String& second = next->strings.front();
  if (second.part == "HypPart2") respell(first.text, second.text, first.whole.empty() ? second.whole : first.whole);
}

/// Where a file marks its spaces, a String without one may be the rest of a word in another font.
bool touches(const String& left, const String& right) {
  const std::optional<Box> first = box_of(left.node);
  const std::optional<Box> second = box_of(right.node);
  return first && second && std::abs(second->x - first->x - first->width) < std::max(first->height, second->height) / 4;
}

std::vector<Node> sheets_of(const XmlPage& page) {
  std::vector<Node> sheets;
  for (const Node child : child_named(page.root, "Layout").children()) {
    if (local_name(child) == "Page") sheets.push_back(child);
  }
  return sheets;
}

}  // namespace

void read_lines(XmlPage& page) {
  require(!child_named(page.root, "Layout").empty(), "it has no Layout element");
  std::vector<TextLine> lines;
  bool marks_spaces = false;
  for (const Node sheet : sheets_of(page)) {
    for (const Node block : ordered_blocks(sheet)) {
      for (const Node child : block.children()) {
        if (local_name(child) != "TextLine") continue;
        marks_spaces |= read_strings(lines.emplace_back(TextLine{child}));
        if (lines.back().strings.empty()) lines.pop_back();
      }
    }
  }
  apply_reading_order(child_named(page.root, "ReadingOrder"), lines);

  size_t region = 0;
  for (size_t index = 0; index < lines.size(); ++index) {
    TextLine& line = lines[index];
    join_last_word(line, index + 1 < lines.size() ? &lines[index + 1] : nullptr);
    if (index > 0 && line.node.parent() != lines[index - 1].node.parent()) ++region;
    PrintedLine printed{{}, region, line.runs_on ? Link::always : Link::by_marks, line.confidence.value()};
    XmlPage::Element element{line.node};
    const String* previous = nullptr;
    for (const String& word : line.strings) {
      if (previous != nullptr && (word.spaced || !marks_spaces || !touches(*previous, word))) printed.text += ' ';
      element.words.push_back({{printed.text.size(), printed.text.size() + word.text.size()}, word.node});
      printed.text += word.text;
      previous = &word;
    }
    page.lines.push_back(std::move(printed));
    page.elements.push_back(std::move(element));
  }
}

std::optional<Box> box_of(Node element) {
  const auto measure = [element](const char* name) { return parse_number(element.attribute(name).value()); };
  const auto x = measure("HPOS");
  const auto y = measure("VPOS");
  const auto width = measure("WIDTH");
  const auto height = measure("HEIGHT");
  return x && y && width && height ? std::optional(Box{*x, *y, *width, *height}) : std::nullopt;
}

void describe(const XmlPage& page, Layout& layout) {
  const Node description = child_named(page.root, "Description");
  layout.image = stripped(child_named(child_named(description, "sourceImageInformation"), "fileName").child_value());
  layout.unit = stripped(child_named(description, "MeasurementUnit").child_value());
  const std::vector<Node> sheets = sheets_of(page);
  if (sheets.empty()) return;
  layout.width = parse_number(sheets.front().attribute("WIDTH").value()).value_or(0);
  layout.height = parse_number(sheets.front().attribute("HEIGHT").value()).value_or(0);
  std::map<Node, int> page_of_block;
  for (int number = 1; sheets.size() > 1 && number <= std::ssize(sheets); ++number) {
    for (const Node block : ordered_blocks(sheets[number - 1])) page_of_block[block] = number;
  }
  for (const XmlPage::Element& element : page.elements) {
    layout.lines.push_back({.id = element.node.attribute("ID").value(), .page = page_of_block[element.node.parent()]});
  }
}

}  // namespace kronika::data::alto_format
