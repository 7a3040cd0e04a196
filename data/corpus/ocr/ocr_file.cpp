#include "data/corpus/ocr/ocr_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "base/lines.h"
#include "data/corpus/ocr/alto_format.h"
#include "data/corpus/ocr/page_format.h"
#include "data/tokenizer/unicode.h"

namespace kronika::data {
namespace {

constexpr OcrDialect kPage{
    page_format::read_lines,          page_format::box_of,      page_format::describe, page_format::read_entities,
    page_format::remove_own_entities, page_format::add_entities};
constexpr OcrDialect kAlto{
    alto_format::read_lines,          alto_format::box_of,      alto_format::describe, alto_format::read_entities,
    alto_format::remove_own_entities, alto_format::add_entities};

/// A parsed file. pugixml opens no other file and expands only XML's own five entities.
class OcrXml {
 public:
  /// With `to_write`, it keeps the comments and the white space between elements.
  OcrXml(std::string_view content, const std::string& name, bool to_write) {
    const unsigned options = to_write ? pugi::parse_full | pugi::parse_ws_pcdata
                                      : pugi::parse_default | pugi::parse_doctype | pugi::parse_ws_pcdata_single;
    const pugi::xml_parse_result parsed = xml.load_buffer(content.data(), content.size(), options);

    const auto line_at = [content](ptrdiff_t offset) {
      return 1 + std::ranges::count(content.substr(0, std::max<ptrdiff_t>(offset, 0)), '\n');
    };
    if (!parsed) throw BrokenPageError("{}:{}: damaged XML: {}", name, line_at(parsed.offset), parsed.description());
    page.root = xml.document_element();
    if (local_name(page.root) != "PcGts" && local_name(page.root) != "alto") return;
    for (const Node node : xml.children()) {
      if (node.type() == pugi::node_element && node != page.root) {
        throw BrokenPageError("{}:{}: damaged XML: a second root element", name, line_at(node.offset_debug()));
      }
      if (node.type() == pugi::node_doctype && std::string_view(node.value()).find("<!ENTITY") != std::string::npos) {
        throw BrokenPageError("{}:{}: it declares XML entities, which are never resolved", name,
                              line_at(node.offset_debug()));
      }
    }
    page.format = local_name(page.root) == "alto" ? Format::alto : Format::page;
    dialect = page.format == Format::alto ? &kAlto : &kPage;
    try {
      dialect->read_lines(page);
    } catch (const Error& failure) {
      throw BrokenPageError("{}: {}", name, failure.what());
    }
    for (size_t line = 0; line < page.lines.size(); ++line) {
      if (is_utf8(page.lines[line].text)) continue;
      throw BrokenPageError(
          "{}:{}: the text is not UTF-8, UTF-16 or Latin-1; convert it, as with `xmllint --encode UTF-8`", name,
          line_at(page.elements[line].node.offset_debug()));
    }
  }

  pugi::xml_document xml;

  XmlPage page;
  const OcrDialect* dialect = nullptr;  // none for XML of another kind
};

Layout layout_of(const OcrXml& file, const PrintedText& text) {
  const XmlPage& page = file.page;
  Layout layout{.format = page.format};
  file.dialect->describe(page, layout);
  layout.image = repaired_utf8(layout.image);
  layout.unit = repaired_utf8(layout.unit);
  for (size_t line = 0; line < page.lines.size(); ++line) {
    layout.lines[line].id = repaired_utf8(layout.lines[line].id);
    layout.lines[line].number = line + 1;
    const XmlPage::Element& element = page.elements[line];
    const std::optional<Box> line_box = file.dialect->box_of(element.node);
    if (element.words.empty())
      layout.pieces.push_back({text.bytes_of(line, {0, page.lines[line].text.size()}), line, line_box});
    for (const auto& [bytes, node] : element.words) {
      const std::optional<Box> box = file.dialect->box_of(node);
      layout.pieces.push_back({text.bytes_of(line, bytes), line, box ? box : line_box});
    }
  }
  return layout;
}

}  // namespace

bool may_be_ocr(std::string_view content, const Path& name) {
  constexpr size_t kHeadBytes = 4096;
  const std::string_view head = without_leading_space(content.substr(0, kHeadBytes));
  const auto holds = [head](const char* text) { return head.find(text) != std::string_view::npos; };
  if (head.starts_with('<') && (holds("PcGts") || holds("<alto") || holds(":alto"))) return true;
  return (head.starts_with("<?xml") || extension_in_lower_case(name) == ".xml") && !holds("<doc>") && !holds("<doc ");
}

std::optional<PrintedPage> read_printed_page(std::string_view content, const std::string& name) {
  OcrXml file(content, name, false);
  if (file.dialect == nullptr) return std::nullopt;
  return PrintedPage{file.page.format, std::move(file.page.lines), file.page.has_lines};
}

std::optional<Document> parse_ocr(const Source& source) {
  const OcrXml file(source.content, source.name, false);
  if (file.dialect == nullptr) return std::nullopt;
  const PrintedText text(file.page.lines);
  Layout layout = layout_of(file, text);
  layout.source = source.content;
  Document document{.id = source.id, .text = text.text(), .layout = std::make_shared<Layout>(std::move(layout))};
  if (!source.options.annotated) return document;
  document.entities = file.dialect->read_entities(file.page, text, [&] {
    source.notes.add("an entity whose offsets do not fit the text is left out", [&] { return source.name; });
  });
  for (Entity& entity : document.entities) entity.label = repaired_utf8(entity.label);
  return document;
}

std::string render_ocr(const Document& document) {
  OcrXml file(document.layout->source, document.file, true);
  const PrintedText text(file.page.lines);
  require(text.text() == document.text, "{}: only a whole page can be written as XML", document.file);
  file.dialect->remove_own_entities(file.page);
  std::set<std::pair<Range, std::string>> there;
  for (const Entity& entity : file.dialect->read_entities(file.page, text, [] {})) {
    there.emplace(trimmed(document.text, entity.bytes), entity.label);
  }
  std::vector<Entity> added = document.entities;
  std::erase_if(added, [&there](const Entity& entity) { return there.contains({entity.bytes, entity.label}); });
  file.dialect->add_entities(file.page, text, added);

  file.xml.first_child().attribute("encoding").set_value("UTF-8");
  std::ostringstream output;
  for (const Node node : file.xml.children()) {
    node.print(output, "", pugi::format_raw, pugi::encoding_utf8);
    output << '\n';
  }
  return std::move(output).str();
}

}  // namespace kronika::data
