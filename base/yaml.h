#pragma once

// yaml-cpp's header is heavy: include this one from source files only.
#include <yaml-cpp/yaml.h>

#include "base/error.h"
#include "base/files.h"

namespace kronika {

inline YAML::Node load_yaml(const Path& file) {
  try {
    return YAML::Load(read_file(file));
  } catch (const YAML::Exception& failure) {
    throw UsageError("{}:{}: not valid YAML: {}", file.string(), failure.mark.line + 1, failure.msg);
  }
}

}  // namespace kronika
