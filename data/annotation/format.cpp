#include "data/annotation/format.h"

#include <array>

namespace kronika::data {
namespace {

struct Naming {
  std::string_view name;
  std::string_view extension;
};

constexpr std::array<Naming, 11> kNamings{{{"conll", ".conll"},
                                           {"conllu", ".conllu"},
                                           {"germeval", ".tsv"},
                                           {"hipe", ".tsv"},
                                           {"cnec", ".txt"},
                                           {"cnec-xml", ".xml"},
                                           {"brat", ""},
                                           {"label-studio", ".json"},
                                           {"estner", ".json"},
                                           {"jsonl", ".jsonl"},
                                           {"text", ".txt"}}};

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

Option& add_format_option(Options& options, std::string key, std::optional<Format>& target, std::string help) {
  using enum Format;
  return options.add_choice(std::move(key), target, std::move(help),
                            {conll, conllu, germeval, hipe, cnec, cnec_xml, brat, label_studio, estner, jsonl, text});
}

}  // namespace kronika::data
