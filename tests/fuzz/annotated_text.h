#pragma once

// Also compile: data/annotation/parse_*.cpp data/corpus/ocr/*_lines.cpp data/corpus/ocr/*_entities.cpp

#include <cstdlib>

#include "data/annotation/read.h"
#include "data/annotation/segment.h"

namespace kronika::fuzz {

/// Whatever a reader returns must segment into words that its entities begin and end with.
inline void check_segments(std::vector<data::Document> documents) {
  for (data::Document& document : documents) {
    data::segment(document);
    for (const data::Entity& entity : document.entities) {
      if (document.bytes_of(document.words_of(entity.bytes)) != entity.bytes) std::abort();
    }
  }
}

}  // namespace kronika::fuzz
