#pragma once

// nlohmann's header is heavy: include this one from source files only.
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/files.h"

namespace kronika {

using Json = nlohmann::json;

/// `origin` names the text in errors. Nesting deeper than 64 levels is refused.
Json parse_json(std::string_view text, const Path& origin);

/// Returns `interpret(content of the file)`; a missing key or a wrong type becomes an Error that names the file.
template <class Interpret>
auto read_json(const Path& path, Interpret interpret) {
  try {
    return interpret(parse_json(read_file(path), path));
  } catch (const Json::exception& failure) {
    const std::string_view what = failure.what();
    throw Error("{}: {}", path.string(), what.substr(what.find("] ") + 2));
  }
}

void write_json(const Path& path, const Json& value);

/// A file of one of our own formats: the value with the format's version and a checksum.
void write_sealed_json(const Path& path, int version, const Json& value);
Json read_sealed_json(const Path& path, int version);

}  // namespace kronika
