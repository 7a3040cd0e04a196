#pragma once

#include <string_view>

#include "base/options.h"

namespace kronika::data {

/// The first four are dialects of CoNLL, which are written differently and read alike.
/// `xml` is PAGE or ALTO, whichever a page is. The last two are only written.
enum class Format {
  conll,
  conllu,
  germeval,
  hipe,
  cnec,
  cnec_xml,
  brat,
  label_studio,
  estner,
  jsonl,
  text,
  page,
  alto,
  xml,
  csv,
  html
};

constexpr bool is_ocr(Format format) {
  return format == Format::page || format == Format::alto || format == Format::xml;
}

std::string_view name_of(Format format);
/// With its dot; nothing for brat, which is a folder.
std::string_view extension_of(Format format);
/// Nothing if several formats, or none, have this extension.
std::optional<Format> format_with_extension(std::string_view extension);
void add_input_format_option(Options& options, std::optional<Format>& target);
void add_output_format_option(Options& options, std::optional<Format>& target, std::string help);

}  // namespace kronika::data
