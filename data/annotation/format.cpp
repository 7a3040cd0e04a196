#include "data/annotation/format.h"

#include <array>

namespace kronika::data {
namespace {

struct Naming {
  std::string_view name;
  std::string_view extension;
};

constexpr std::array<Naming, 16> kNamings{{{"conll", ".conll"},
                                           {"conllu", ".conllu"},
                                           {"germeval", ".tsv"},
                                           {"hipe", ".tsv"},
                                           {"cnec", ".txt"},
                                           {"cnec-xml", ".xml"},
                                           {"brat", ""},
                                           {"label-studio", ".json"},
                                           {"estner", ".json"},
                                           {"jsonl", ".jsonl"},
                                           {"text", ".txt"},
                                           {"page", ""},
                                           {"alto", ""},
                                           {"xml", ""},
                                           {"csv", ".csv"},
                                           {"html", ".html"}}};

std::vector<Format> formats_up_to(Format last) {
  std::vector<Format> formats;
  for (int index = 0; index <= static_cast<int>(last); ++index) formats.push_back(static_cast<Format>(index));
  return formats;
}

}  // namespace

std::string_view name_of(Format format) { return kNamings[static_cast<size_t>(format)].name; }
std::string_view extension_of(Format format) { return kNamings[static_cast<size_t>(format)].extension; }

std::optional<Format> format_with_extension(std::string_view extension) {
  if (extension == ".bio" || extension == ".iob") return Format::conll;
  for (const Format format : {Format::conll, Format::conllu, Format::cnec_xml, Format::jsonl}) {
    if (extension == extension_of(format)) return format;
  }
  return std::nullopt;
}

void add_input_format_option(Options& options, std::optional<Format>& target) {
  options.add_choice("input_format", target, "The format of the input (default: recognised in each file)",
                     formats_up_to(Format::xml));
}

void add_output_format_option(Options& options, std::optional<Format>& target, std::string help) {
  options.add_choice("format", target, std::move(help), formats_up_to(Format::html));
}

}  // namespace kronika::data
