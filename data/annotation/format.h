#pragma once

#include <string_view>

#include "base/options.h"

namespace kronika::data {

/// The first four are dialects of CoNLL, which are written differently and read alike.
enum class Format { conll, conllu, germeval, hipe, cnec, cnec_xml, brat, label_studio, estner, jsonl, text };

std::string_view name_of(Format format);
/// With its dot; nothing for brat, which is a folder.
std::string_view extension_of(Format format);
/// Nothing if several formats, or none, have this extension.
std::optional<Format> format_with_extension(std::string_view extension);
Option& add_format_option(Options& options, std::string key, std::optional<Format>& target, std::string help);

}  // namespace kronika::data
