#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"

/// What each NAME_fuzz.cpp defines; run.sh tells how it is built.
namespace kronika::fuzz {

/// Small valid inputs to start from. The working folder is the repository's root.
std::vector<std::string> seeds();

/// Gives `input` to the reader, which must return or throw an Error. Files may be written into `scratch`.
void read(std::string_view input, const Path& scratch);

}  // namespace kronika::fuzz
