#pragma once

#include "data/annotation/document.h"

namespace kronika::ner {

/// The text for a terminal, with each entity in brackets, in its label's colour if `coloured`, and followed by its
/// label. Entities may nest but not cross. Control characters become visible signs, so a text cannot steer the
/// terminal.
std::string highlight(const data::Document& document, bool coloured);

}  // namespace kronika::ner
