#pragma once

#include <string_view>
#include <vector>

#include "data/annotation/document.h"

namespace kronika::data {

/// Cuts at white space and punctuation. A word keeps its inner hyphens and apostrophes, the mark that breaks it at the
/// end of a line, and the dot of an abbreviation or ordinal; numbers, dates and web addresses stay whole.
std::vector<Range> split_words(std::string_view text);

/// Of the first character.
bool starts_lower(std::string_view text);
bool starts_digit(std::string_view text);

}  // namespace kronika::data
