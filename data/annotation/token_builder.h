#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "data/annotation/parsing.h"
#include "data/annotation/tags.h"

namespace kronika::data {

/// Whether a cell holds a tag, or several joined by `|`.
bool is_tag_cell(std::string_view cell);
/// The tag that a slip such as `B_PER` was meant to be.
std::optional<std::string> intended_tag(std::string_view cell);

/// Builds the documents of one file from its words and their tags. The viewed texts must last until `end_run`.
class TokenBuilder {
 public:
  explicit TokenBuilder(const Source& source) : source_(source) {}

  /// `id` may be empty. Marks with no word between them begin one document.
  void begin_document(std::string_view id);
  void mark_shuffled() { document_.consecutive = false; }

  /// `line` is 0 in a format without lines. `separator` follows the word unless a sentence ends there.
  void add_word(std::string_view word, uint32_t line, std::string_view separator = " ");
  /// The last word's tags in one column.
  void add_tags(size_t column, std::string_view cell);
  /// Puts the last word into the entity with this number.
  void add_to_entity(size_t number, std::string_view label);
  /// A break that an entity may cross.
  void end_sentence();
  /// A sentence break that also ends all entities.
  void end_run();

  /// Without `marks_sentences`, the file is running text whose sentences are unknown.
  std::vector<Document> finish(bool marks_sentences);

 private:
  void end_document();
  void add_entity(const TaggedSpan& span);
  void add_malformed(std::string_view cell);
  void report_malformed() const;

  const Source& source_;
  std::vector<Document> documents_;
  Document document_{.consecutive = false};
  std::string_view separator_;
  uint32_t line_ = 0;
  size_t word_count_ = 0;

  std::vector<Range> run_;                                               // the bytes of each word, empty ones too
  std::map<std::pair<size_t, size_t>, std::vector<TaggedSpan>> levels_;  // by column and place in the cell
  std::map<size_t, TaggedSpan> numbered_;
  bool scheme_closes_ = false;                                         // BIOES or BILOU
  std::vector<std::pair<size_t, size_t>> unclosed_;                    // document and entity
  std::map<std::string, std::vector<size_t>, std::less<>> malformed_;  // lines, or else numbers of words
};

}  // namespace kronika::data
