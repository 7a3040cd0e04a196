#pragma once

#include <string>
#include <vector>

#include "data/annotation/read.h"
#include "data/annotation/segment.h"
#include "data/annotation/write.h"
#include "tests/support/scratch.h"

namespace kronika::testing {

using Strings = std::vector<std::string>;
using Documents = std::vector<data::Document>;

inline Documents parsed(std::string_view content, const data::ReadOptions& options = {}) {
  return data::parse_documents(content, "in", options);
}

/// "TEXT/LABEL" for each entity.
inline Strings mentions(const Documents& documents) {
  Strings found;
  for (const data::Document& document : documents) {
    for (const data::Entity& entity : document.entities) {
      found.push_back(std::string(document.slice(entity.bytes)) + "/" + entity.label);
    }
  }
  return found;
}

/// Each sentence with `|` between its words.
inline Strings sentences_of(data::Document document) {
  data::segment(document);
  Strings sentences;
  for (const data::Range sentence : document.sentences) {
    std::string& text = sentences.emplace_back();
    for (size_t word = sentence.begin; word < sentence.end; ++word) {
      text.append(word > sentence.begin ? "|" : "").append(document.word(word));
    }
  }
  return sentences;
}

inline void write_all(const Documents& documents, const data::WriteOptions& options) {
  data::DocumentWriter writer(options);
  for (const data::Document& document : documents) writer.write(document);
  writer.finish();
}

inline std::string written(const Documents& documents, data::Format format,
                           data::TagScheme scheme = data::TagScheme::iob2) {
  const Scratch scratch;
  write_all(documents, {.output = scratch / "out", .format = format, .scheme = scheme});
  return read_file(scratch / "out");
}

}  // namespace kronika::testing
