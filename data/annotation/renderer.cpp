#include "data/annotation/renderer.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"
#include "data/annotation/segment.h"
#include "data/corpus/ocr/ocr_file.h"
#include "data/tokenizer/unicode.h"

namespace kronika::data {
namespace {

std::string opening_of(Format format) {
  switch (format) {
    case Format::hipe:
      return "TOKEN\tNE-COARSE-LIT\tNE-COARSE-METO\tNE-FINE-LIT\tNE-FINE-METO\tNE-FINE-COMP\tNE-NESTED\tNEL-LIT\t"
             "NEL-METO\tMISC\n";
    case Format::cnec_xml:
      return "<doc>\n";
    case Format::label_studio:
      return "[\n";
    case Format::estner:
      return "{\"documents\":[\n";
    case Format::csv:
      return csv_header();
    case Format::html:
      return html_opening();
    default:
      return "";
  }
}

std::string_view separator_of(Format format) {
  return format == Format::label_studio || format == Format::estner ? ",\n" : format == Format::text ? "\n" : "";
}

bool is_inside_word(std::string_view text, size_t byte) {
  return byte > 0 && byte < text.size() && is_word_character(last_character(text.substr(0, byte)).code) &&
         is_word_character(first_character(text.substr(byte)).code);
}

/// An id or a part of one, made safe as a file name.
std::string file_name_of(std::string_view id) {
  constexpr size_t kMaxBytes = 240;
  std::string name = repaired_utf8(id.substr(id.size() - std::min(id.size(), kMaxBytes)));
  std::ranges::replace_if(name, [](unsigned char byte) { return byte < ' ' || byte == '/'; }, '_');
  if (name.starts_with('.')) name.front() = '_';
  return name;
}

std::string page_in_its_format(const Document& document, Format format) {
  require(document.layout && (format == Format::xml || format == document.layout->format),
          "{}: {} is written only for a whole page that came in that format; --format xml takes PAGE and ALTO alike",
          document.place(0), format == Format::xml ? "PAGE or ALTO" : name_of(format));
  return render_ocr(document);
}

}  // namespace

void Renderer::add_labels(const Document& document) {
  std::vector<std::string>& labels = rendering_.labels;
  for (const Entity& entity : document.entities) {
    if (std::ranges::find(labels, entity.label) == labels.end()) labels.push_back(entity.label);
  }
}

void Renderer::render_words(Document document, std::string& output) {
  const Format format = rendering_.format;
  if (const size_t null = document.text.find('\0'); null != std::string::npos) {
    throw Error("{}: {} cannot hold a NUL character; write jsonl", document.place(null), name_of(format));
  }
  segment(document);
  if (document.words.empty() && format != Format::estner) return;
  if (format != Format::conllu && format != Format::hipe) {
    for (const Entity& entity : document.entities) {
      if (!is_inside_word(document.text, entity.bytes.begin) && !is_inside_word(document.text, entity.bytes.end))
        continue;
      notes_.add("an entity begins or ends inside a word, which is written as two",
                 [&] { return document.place(entity.bytes.begin); });
    }
  }
  if (format == Format::estner) {
    render_estner(document, rendering_, output);
  } else if (format == Format::cnec || format == Format::cnec_xml) {
    if (rendering_.documents > 0)
      notes_.add("CNEC keeps no boundary before a document", [&] { return document.place(0); });
    render_cnec(document, rendering_, output);
  } else {
    render_conll(document, rendering_, output);
  }
}

std::string Renderer::next(const Document& document) {
  if (rendering_.ocr_stays_ocr && rendering_.documents == 0 && document.layout) rendering_.format = Format::xml;
  const Format format = rendering_.format;
  std::string output = rendering_.documents == 0 ? opening_of(format) : std::string(separator_of(format));
  if (format == Format::label_studio || format == Format::html) add_labels(document);
  if (is_ocr(format)) {
    require<UsageError>(rendering_.documents == 0,
                        "several pages are written as a folder; name one with --output, and pass --format xml");
    output = page_in_its_format(document, format);
  } else if (format == Format::jsonl) {
    render_jsonl(document, output);
  } else if (format == Format::label_studio) {
    render_label_studio(document, rendering_, output);
  } else if (format == Format::csv) {
    render_csv(document, output);
  } else if (format == Format::html) {
    render_html(document, rendering_, output);
  } else if (format == Format::text) {
    if (!document.entities.empty()) notes_.add("plain text keeps no entities", [&] { return document.file; });
    output.append(document.text).append(document.text.ends_with('\n') ? "" : "\n");
  } else {
    render_words(document, output);
  }
  ++rendering_.documents;
  return output;
}

std::string Renderer::closing() {
  std::string output = rendering_.documents == 0 ? opening_of(rendering_.format) : "";
  switch (rendering_.format) {
    case Format::cnec_xml:
      return output + "</doc>\n";
    case Format::label_studio:
      return output + "\n]\n";
    case Format::estner:
      return output + "\n]}\n";
    case Format::html:
      return output + html_closing(rendering_);
    default:
      return output;
  }
}

Renderer::Files Renderer::next_files(const Document& document) {
  Files files;
  if (rendering_.format == Format::brat) {
    std::string annotations;
    render_brat(document, annotations);
    add_labels(document);
    // Ids may repeat, and a folder is read in the order of its names.
    std::string stem = fmt::format("{:06}-{}", rendering_.documents + 1, file_name_of(document.id));
    if (stem.ends_with(".txt")) stem.resize(stem.size() - 4);
    std::ranges::replace(stem, ':', '_');
    files = {{stem + ".txt", document.text}, {stem + ".ann", annotations}};
  } else {
    Path path;
    for (const Path& part : Path(document.id).relative_path()) path /= file_name_of(part.native());
    if (extension_in_lower_case(path) != ".xml") path += ".xml";
    files = {{path, page_in_its_format(document, rendering_.format)}};
  }
  ++rendering_.documents;
  return files;
}

std::pair<Path, std::string> Renderer::closing_file() const {
  if (rendering_.format != Format::brat) return {".kronika-pages", ""};
  std::vector<std::string> labels = rendering_.labels;
  std::ranges::sort(labels);
  std::string configuration = "[entities]\n";
  for (const std::string& label : labels) configuration += label + "\n";
  configuration += "[relations]\n<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>\n[events]\n[attributes]\n";
  return {"annotation.conf", configuration};
}

std::string Renderer::label_config() const {
  std::string config = "<View>\n  <Labels name=\"label\" toName=\"text\">\n";
  for (const std::string& label : rendering_.labels)
    config += fmt::format("    <Label value=\"{}\"/>\n", escaped(label));
  return config + "  </Labels>\n  <Text name=\"text\" value=\"$text\"/>\n</View>\n";
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Mentions, count, links)

std::string Renderer::save() const {
  return Json{{"format", rendering_.format},     {"documents", rendering_.documents},
              {"entities", rendering_.entities}, {"marks_documents", rendering_.marks_documents},
              {"labels", rendering_.labels},     {"index", rendering_.index}}
      .dump();
}

void Renderer::restore(std::string_view saved) {
  const Json state = Json::parse(saved);
  state.at("format").get_to(rendering_.format);
  state.at("documents").get_to(rendering_.documents);
  state.at("entities").get_to(rendering_.entities);
  state.at("marks_documents").get_to(rendering_.marks_documents);
  state.at("labels").get_to(rendering_.labels);
  state.at("index").get_to(rendering_.index);
}

}  // namespace kronika::data
