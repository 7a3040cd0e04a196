#pragma once

// The writers of the formats: each appends one document to a string.

#include <map>
#include <span>
#include <string>
#include <vector>

#include "data/annotation/format.h"
#include "data/annotation/tags.h"

namespace kronika::data {

/// Of one name with one label.
struct Mentions {
  size_t count = 0;
  std::vector<std::pair<size_t, size_t>> links;  // a document's number, and that of the first such entity in it
};

/// What a writer knows of the file so far.
struct Rendering {
  Format format;
  TagScheme scheme = TagScheme::iob2;
  bool ocr_stays_ocr = false;  // if the first document is an OCR page, the format becomes `xml`
  std::string model;           // that found the entities, if one did
  std::vector<std::string> labels;
  size_t documents = 0;
  bool marks_documents = false;
  size_t entities = 0;
  std::map<std::string, std::map<std::string, Mentions>> index;  // by label and name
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
/// Also with its broken words joined, and with single spaces.
std::string unbroken_line(std::string_view text);
/// As text or an attribute's value in XML and HTML. Control characters, which they cannot hold, become U+FFFD.
std::string escaped(std::string_view text);
/// NameTag's `NE=` for each word of the sentence that is in an entity. `count` numbers the entities.
std::vector<std::string> conllu_entities(const Document& document, size_t sentence, size_t& count);

// These take a segmented document.
void render_conll(const Document& document, Rendering& rendering, std::string& output);
void render_cnec(const Document& document, const Rendering& rendering, std::string& output);
void render_estner(const Document& document, const Rendering& rendering, std::string& output);

void render_jsonl(const Document& document, std::string& output);
/// A model's entities are a prediction, and others' an annotation.
void render_label_studio(const Document& document, const Rendering& rendering, std::string& output);

/// In quotes, on one line, and never a formula.
std::string csv_cell(std::string_view text);
std::string csv_header();
void render_csv(const Document& document, std::string& output);

/// A page up to its body's content, which can load and run nothing.
std::string html_head(std::string_view title, std::string_view style);
std::string_view html_style();
std::string html_opening();
void render_html(const Document& document, Rendering& rendering, std::string& output);
/// With the index.
std::string html_closing(const Rendering& rendering);

/// The .ann file.
void render_brat(const Document& document, std::string& output);

}  // namespace kronika::data
