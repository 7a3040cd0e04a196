#pragma once

#include "data/annotation/parsing.h"
#include "data/annotation/rendering.h"

namespace kronika::data {

/// Turns documents, one after another, into the text of one file or the files of one folder.
class Renderer {
 public:
  using Files = std::vector<std::pair<Path, std::string>>;

  explicit Renderer(Rendering rendering) : rendering_(std::move(rendering)) {}

  /// Formats of tokens get a segmented copy. An entity that the format cannot hold is an Error with its place.
  std::string next(const Document& document);
  std::string closing();

  /// For a folder. The paths stay within it.
  Files next_files(const Document& document);
  /// The file that marks the folder as a result.
  std::pair<Path, std::string> closing_file() const;

  /// Label Studio's labelling configuration for what has been rendered.
  std::string label_config() const;
  const Notes& notes() const { return notes_; }

  /// What another Renderer needs to go on with the same file.
  std::string save() const;
  void restore(std::string_view saved);

 private:
  void add_labels(const Document& document);
  void render_words(Document document, std::string& output);

  Rendering rendering_;
  Notes notes_;
};

}  // namespace kronika::data
