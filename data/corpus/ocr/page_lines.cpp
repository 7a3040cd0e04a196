#include <algorithm>
#include <set>
#include <unordered_map>

#include "data/corpus/ocr/custom_tags.h"
#include "data/corpus/ocr/page_format.h"
#include "data/tokenizer/unicode.h"

namespace kronika::data::page_format {
namespace {

constexpr size_t kMaxDepth = 64;
constexpr size_t kUnlisted = SIZE_MAX;

std::optional<size_t> index_of(Node element) {
  if (const auto index = parse_index(element.attribute("index").value())) return index;
  for (const CustomTag& tag : parse_custom_tags(element.attribute("custom").value())) {
    if (tag.name == "readingOrder") return tag.number("index");
  }
  return std::nullopt;
}

/// The children that `wanted` names: by their indices if all have one, else in the file's order.
template <class Predicate>
std::vector<Node> ordered_children(Node parent, Predicate wanted) {
  std::vector<std::pair<std::optional<size_t>, Node>> indexed;
  bool all_indexed = true;
  for (const Node child : parent.children()) {
    if (!wanted(local_name(child))) continue;
    all_indexed &= indexed.emplace_back(all_indexed ? index_of(child) : std::nullopt, child).first.has_value();
  }
  if (all_indexed) std::ranges::stable_sort(indexed, {}, [](const auto& entry) { return entry.first; });
  std::vector<Node> children;
  children.reserve(indexed.size());
  for (const auto& [index, child] : indexed) children.push_back(child);
  return children;
}

/// An element's own text. Of several readings, the one with the lowest index is the main one.
struct Reading {
  explicit Reading(Node element) {
    Node main;
    for (const Node child : element.children()) {
      const auto index = [](Node node) { return node.attribute("index").as_int(INT32_MAX); };
      if (local_name(child) == "TextEquiv" && (!main || index(child) < index(main))) main = child;
    }
    for (const char* form : {"Unicode", "PlainText"}) {
      if (!is_blank()) break;
      text.clear();
      for (const Node part : child_named(main, form).children()) {
        if (part.type() == pugi::node_pcdata || part.type() == pugi::node_cdata) text += part.value();
      }
    }
    confidence = main.attribute("conf").value();
  }

  bool is_blank() const { return without_leading_space(text).empty(); }

  std::string text;
  std::string_view confidence;
};

/// A word of a line, or a line of a region.
struct Part {
  Node node;
  std::string_view text;
};

/// Where the parts stand in the text of the level above them, if they make it up: each part's index with its bytes.
/// Files may list them in any order, so equal ones are told apart by their place on the `axis`.
std::vector<std::pair<size_t, Range>> arrange(std::string_view whole, std::span<const Part> parts, double Box::* axis) {
  std::vector<std::pair<size_t, Range>> arranged;
  std::string_view rest = whole;
  const auto take = [&](size_t index) {
    const size_t begin = whole.size() - rest.size();
    arranged.emplace_back(index, Range{begin, begin + parts[index].text.size()});
    rest = without_leading_space(rest.substr(parts[index].text.size()));
  };
  while (arranged.size() < parts.size() && rest.starts_with(parts[arranged.size()].text)) take(arranged.size());
  if (parts.empty() || (arranged.size() == parts.size() && rest.empty())) return arranged;

  std::map<std::string_view, std::multimap<double, size_t>> unplaced;
  std::set<size_t, std::greater<>> sizes;
  for (size_t index = 0; index < parts.size(); ++index) {
    unplaced[parts[index].text].emplace(box_of(parts[index].node).value_or(Box()).*axis, index);
    sizes.insert(parts[index].text.size());
  }
  arranged.clear();
  for (rest = whole; !rest.empty();) {
    const auto size =
        std::ranges::find_if(sizes, [&](size_t bytes) { return unplaced.contains(rest.substr(0, bytes)); });
    if (size == sizes.end()) return {};
    const auto equal = unplaced.find(rest.substr(0, *size));
    take(equal->second.extract(equal->second.begin()).mapped());
    if (equal->second.empty()) unplaced.erase(equal);
  }
  if (!unplaced.empty()) arranged.clear();
  return arranged;
}

class RegionReader {
 public:
  explicit RegionReader(XmlPage& page) : page_(page) {}

  void read(Node sheet) {
    rank_group(child_named(sheet, "ReadingOrder"), 0);
    read_region(sheet, kUnlisted, 0);
    std::ranges::stable_sort(lines_, {}, &RankedLine::rank);
    for (RankedLine& line : lines_) {
      page_.lines.push_back(std::move(line.printed));
      page_.elements.push_back(std::move(line.element));
    }
  }

 private:
  struct RankedLine {
    size_t rank;
    PrintedLine printed;
    XmlPage::Element element;
  };

  void rank_group(Node group, size_t depth) {
    require(depth < kMaxDepth, "its reading order nests deeper than {} levels", kMaxDepth);
    if (const auto reference = group.attribute("regionRef")) ranks_.emplace(reference.value(), ranks_.size());
    const auto is_member = [](std::string_view name) {
      return name.starts_with("RegionRef") || name.find("rderedGroup") != std::string_view::npos;
    };
    for (const Node member : ordered_children(group, is_member)) rank_group(member, depth + 1);
  }

  /// The text comes from one level only: the region's own is read if nothing within it has any.
  void read_region(Node region, size_t rank, size_t depth) {
    require(depth < kMaxDepth, "its regions nest deeper than {} levels", kMaxDepth);
    if (const auto listed = ranks_.find(region.attribute("id").value()); listed != ranks_.end()) rank = listed->second;
    const size_t number = region_count_++;
    const size_t lines_before = lines_.size();
    for (const Node line : ordered_children(region, [](std::string_view name) { return name == "TextLine"; })) {
      read_line(line, number, rank);
    }
    follow_region_text(region, std::span(lines_).subspan(lines_before));
    const auto is_region = [](std::string_view name) { return name.ends_with("Region") || name == "TableCell"; };
    for (const Node inner : ordered_children(region, is_region)) read_region(inner, rank, depth + 1);
    if (lines_.size() > lines_before) return;
    read_line(region, number, rank);
    page_.has_lines &= lines_.size() == lines_before;
  }

  static void follow_region_text(Node region, std::span<RankedLine> lines) {
    const Reading whole(region);
    if (whole.is_blank() || lines.size() < 2) return;
    std::vector<Part> parts;
    for (const RankedLine& line : lines) parts.push_back({line.element.node, line.printed.text});
    std::vector<RankedLine> ordered;
    for (const auto& [index, bytes] : arrange(stripped(whole.text), parts, &Box::y))
      ordered.push_back(std::move(lines[index]));
    std::ranges::move(ordered, lines.begin());
  }

  void read_line(Node element, size_t region, size_t rank) {
    Reading line(element);
    const bool from_words = line.is_blank();
    MeanConfidence confidence;
    confidence.add(line.confidence);
    const bool own_confidence = confidence.value().has_value();
    std::vector<std::pair<Node, std::string>> words;
    for (const Node child : element.children()) {
      if (local_name(child) != "Word") continue;
      Reading word(child);
      if (word.is_blank()) {
        for (const Node glyph : child.children()) word.text += local_name(glyph) == "Glyph" ? Reading(glyph).text : "";
      }
      if (word.is_blank()) continue;
      if (!own_confidence) confidence.add(word.confidence);
      words.emplace_back(child, stripped(word.text));
      if (from_words)
        line.text = line.is_blank() ? words.back().second : std::move(line.text) + ' ' + words.back().second;
    }
    const Range kept = trimmed(line.text, {0, line.text.size()});
    const bool after_blank = blank_line_;
    blank_line_ = kept.size() == 0 && (after_blank || local_name(element) == "TextLine");
    if (kept.size() == 0) return;
    const std::string_view text = std::string_view(line.text).substr(kept.begin, kept.size());
    XmlPage::Element source{.node = element, .indent = count_characters(line.text.substr(0, kept.begin))};
    // The words are no guide to a line that was corrected without them.
    std::vector<Part> parts;
    parts.reserve(words.size());
    for (const auto& [node, word] : words) parts.push_back({node, word});
    for (const auto& [index, bytes] : arrange(text, parts, &Box::x)) source.words.push_back({bytes, parts[index].node});
    lines_.push_back(
        {rank,
         {.text = std::string(text), .region = region, .confidence = confidence.value(), .after_blank = after_blank},
         std::move(source)});
  }

  XmlPage& page_;
  std::unordered_map<std::string_view, size_t> ranks_;  // by the region's id
  std::vector<RankedLine> lines_;
  size_t region_count_ = 0;
  bool blank_line_ = false;
};

}  // namespace

void read_lines(XmlPage& page) {
  require(!child_named(page.root, "Page").empty(), "it has no Page element");
  for (const Node sheet : page.root.children()) {
    if (local_name(sheet) == "Page") RegionReader(page).read(sheet);
  }
}

std::optional<Box> box_of(Node element) {
  std::optional<Box> box;
  const auto add = [&box](std::optional<double> x, std::optional<double> y) {
    if (x && y) box = box.value_or(Box{*x, *y}).united({*x, *y});
  };
  const Node outline = child_named(element, "Coords");
  const std::string_view points = outline.attribute("points").value();
  for (size_t comma = 0; (comma = points.find(',', comma + 1)) != std::string_view::npos;) {
    add(parse_number(points.substr(points.find_last_of(" ,", comma - 1) + 1)), parse_number(points.substr(comma + 1)));
  }
  for (const Node point : outline.children()) {
    add(parse_number(point.attribute("x").value()), parse_number(point.attribute("y").value()));
  }
  return box;
}

void describe(const XmlPage& page, Layout& layout) {
  const Node sheet = child_named(page.root, "Page");
  layout.image = sheet.attribute("imageFilename").value();
  layout.unit = "pixel";
  layout.width = parse_number(sheet.attribute("imageWidth").value()).value_or(0);
  layout.height = parse_number(sheet.attribute("imageHeight").value()).value_or(0);
  for (const XmlPage::Element& element : page.elements) layout.lines.push_back({element.node.attribute("id").value()});
}

}  // namespace kronika::data::page_format
