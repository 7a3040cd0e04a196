#include "data/annotation/parsing.h"
#include "data/corpus/ocr/ocr_file.h"
#include "data/tokenizer/unicode.h"

namespace kronika::data {
namespace {

std::optional<Format> recognise(std::string_view content, const Path& name, const ReadOptions& options) {
  if (name.extension() == ".ann") return Format::brat;
  if (may_be_ocr(content, name)) return Format::xml;
  const std::string_view start = without_leading_space(content);
  const auto opens = [&](char first, std::string_view second) {
    const std::string_view rest = start.starts_with(first) ? without_leading_space(start.substr(1)) : "";
    return rest.starts_with(second);
  };
  if (opens('[', "{") || stripped(start) == "[]") return Format::label_studio;
  if (opens('{', "\"documents\"")) return Format::estner;
  if (opens('{', "\"")) return content.find("\"ner_1\"") != std::string_view::npos ? Format::estner : Format::jsonl;
  if (start.starts_with("<?xml") || start.starts_with("<doc>") || start.starts_with("<doc ")) return Format::cnec_xml;
  if (looks_like_conll(content, options.annotated)) return Format::conll;
  if (const auto format = format_with_extension(name.extension().native())) return format;
  if (!options.annotated) return Format::text;
  return looks_like_cnec(content) ? std::optional(Format::cnec) : std::nullopt;
}

std::vector<Document> parse_as(Format format, const Source& source, std::string_view brat_text) {
  switch (format) {
    case Format::cnec:
      return parse_cnec(source);
    case Format::cnec_xml:
      return parse_cnec_xml(source);
    case Format::brat:
      return parse_brat(source, brat_text);
    case Format::label_studio:
      return parse_label_studio(source);
    case Format::estner:
      return parse_estner(source);
    case Format::jsonl:
      return parse_jsonl(source);
    case Format::text:
      return {{.id = source.id, .text = std::string(source.content), .first_line = 1}};
    default:
      return parse_conll(source);
  }
}

}  // namespace

std::optional<Format> choose_format(const CorpusFile& file, const ReadOptions& options, Notes& notes) {
  if (!file.named && is_image(file.relative)) return std::nullopt;
  std::optional<Format> format =
      options.input_format ? options.input_format : recognise(file.content, file.relative, options);
  if (file.named) {
    if (format) return format;
    check_text(file.content, file.name);
    throw Error(
        "{}: no known format of annotated text (CoNLL needs tabs or spaces between its columns); name one with "
        "--input-format",
        file.name);
  }
  if (format && is_ocr(*format) && !may_be_ocr(file.content, file.relative)) {
    accept_ocr(file, *format, std::nullopt, notes);
    return std::nullopt;
  }
  // A .txt file with NULs is UTF-16 text, which must not pass for a stray binary file.
  const bool binary = format == Format::text && file.content.find('\0') != std::string::npos;
  if (binary && !is_single_document(file.relative)) format.reset();
  if (!format) notes.add("a file in no known format is skipped", [&] { return file.name; });
  return format;
}

bool accept_ocr(const CorpusFile& file, Format asked, std::optional<Format> found, Notes& notes) {
  if (found && (asked == Format::xml || asked == found)) return true;
  const std::string kind = asked == Format::xml ? "PAGE or ALTO" : asked == Format::page ? "PAGE" : "ALTO";
  require<BrokenPageError>(!file.named, "{}: this is not {}", file.name, kind);
  notes.add("a file that is not " + kind + " is skipped", [&] { return file.name; });
  return false;
}

std::vector<Document> parse_file(const CorpusFile& file, Format format, const ReadOptions& options, Notes& notes,
                                 PageTexts& texts, std::string_view brat_text) {
  const Source source{file.content, file.name, repaired_utf8(file.relative.native()),
                      options,      notes,     [&texts](std::string_view url) { return texts.text_at(url); }};
  std::vector<Document> documents;
  if (is_ocr(format)) {
    std::optional<Document> page = parse_ocr(source);
    if (!accept_ocr(file, format, page ? std::optional(page->layout->format) : std::nullopt, notes)) return {};
    if (page) documents.push_back(std::move(*page));
  } else {
    check_text(file.content, file.name, file.first_line);
    documents = parse_as(format, source, brat_text);
  }
  for (Document& document : documents) finish_document(document, source);
  return documents;
}

}  // namespace kronika::data
