#pragma once

#include "base/error.h"
#include "data/annotation/document.h"

namespace kronika::workflow {

/// The `data` of a request to NameTag's interface, and its `result`.
class NameTagText {
 public:
  /// `input` is untokenized, vertical or conllu. An Error says what is wrong with either.
  NameTagText(std::string data, std::string_view input);

  /// Refuses an `output` that does not exist.
  static void check_output(std::string_view output, bool with_entities);
  std::string result(std::string_view output, bool with_entities) const;

  data::Document document;

 private:
  /// The lines of CoNLL-U that a word stands for: its own, and the parts of a multi-word token.
  using Rows = std::vector<std::pair<data::Range, size_t>>;

  void add_word(std::string_view word, bool opens_sentence, bool spaced);
  void read_vertical();
  void read_conllu();
  std::string xml() const;
  std::string vertical_words() const;
  std::string vertical_entities() const;
  std::string conllu_with_entities() const;

  std::string data_;
  Rows misc_cells_;  // of CoNLL-U input: the bytes of each, with the word that it belongs to
};

}  // namespace kronika::workflow
