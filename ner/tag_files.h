#pragma once

#include "data/annotation/read.h"
#include "ner/tagger.h"

namespace kronika::ner {

/// Tags the documents of `inputs` a group at a time, with a progress bar, and hands them on in order.
void tag_files(Tagger& tagger, std::span<const Path> inputs, data::ReadOptions options,
               const std::function<void(const data::Document&)>& sink);

}  // namespace kronika::ner
