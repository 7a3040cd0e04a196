#pragma once

// The writers of the formats: each appends one document to a string.

#include <span>
#include <string>
#include <vector>

#include "data/annotation/format.h"
#include "data/annotation/tags.h"

namespace kronika::data {

/// What a writer knows of the file so far.
struct Rendering {
  Format format;
  TagScheme scheme;
  size_t documents = 0;
  bool marks_documents = false;
  size_t entities = 0;
};

[[noreturn]] void throw_unwritable(const Document& document, const Entity& entity, Format format,
                                   std::string_view reason);
/// Refuses labels that hold any of these bytes.
void check_labels(const Document& document, Format format, std::string_view forbidden);
/// For each entity, how many hold it. Crossing entities and more than `levels` levels are refused.
std::vector<size_t> nesting_depths(const Document& document, Format format, size_t levels);
/// The tags of a sentence for each level in use, and at least `least_levels`, given the document's `nesting_depths`.
std::vector<std::vector<std::string>> level_tags(const Document& document, std::span<const size_t> depths,
                                                 size_t sentence, TagScheme scheme, size_t least_levels);
/// Without line breaks and tabs.
std::string on_one_line(std::string_view text);

// These take a segmented document.
void render_conll(const Document& document, Rendering& rendering, std::string& output);
void render_cnec(const Document& document, const Rendering& rendering, std::string& output);
void render_estner(const Document& document, const Rendering& rendering, std::string& output);

void render_jsonl(const Document& document, std::string& output);
void render_label_studio(const Document& document, std::string& output);
/// The .ann file.
void render_brat(const Document& document, std::string& output);

}  // namespace kronika::data
