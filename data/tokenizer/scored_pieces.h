#pragma once

#include <string>

#include "base/files.h"
#include "data/tokenizer/definition.h"

namespace kronika::data {

/// Moves Unigram's `"vocab": [[token, score], ...]`, if there is one, from the text of a tokenizer.json into `model`,
/// and leaves an empty list. As a tree of JSON values, XLM-R's pieces would take most of the time to a first result.
void lift_scored_pieces(std::string& json, const Path& origin, ModelDefinition& model);

}  // namespace kronika::data
