#pragma once

// What the parsers of the formats share, and the parsers themselves.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/annotation/corpus_files.h"
#include "data/annotation/read.h"

namespace kronika::data {

/// The irregularities that the parsers mend, counted over a corpus so that each kind is told once.
class Notes {
 public:
  /// `place` is called for the first of a kind only.
  void add(std::string_view kind, const std::function<std::string()>& place);
  void merge(const Notes& later);
  void log() const;

 private:
  struct Note {
    int64_t count = 0;
    std::string first_place;
  };
  std::map<std::string, Note, std::less<>> notes_;
};

/// One file: valid UTF-8, without a byte order mark.
struct Source {
  std::string_view content;
  std::string name;  // for messages
  std::string id;    // for documents that have none
  const ReadOptions& options;
  Notes& notes;
  /// The text that a URL names.
  std::function<std::string_view(std::string_view url)> text_at;
};

/// Lists each line of one file that has a malformed tag.
class MalformedTagsError : public Error {
 public:
  using Error::Error;
};

/// The lines of a text, ended by LF, CRLF or CR.
class Lines {
 public:
  explicit Lines(std::string_view text) : rest_(text) {}
  std::optional<std::string_view> next();
  uint32_t number() const { return number_; }

 private:
  std::string_view rest_;
  uint32_t number_ = 0;
};

/// The pieces between separators, each without the spaces at its edges. An empty text is one empty piece.
std::vector<std::string_view> split_at(std::string_view text, char separator);
std::string_view stripped(std::string_view text);
/// Nothing unless the text is all digits.
std::optional<size_t> parse_index(std::string_view text);

/// Turns offsets in code points into bytes, and back.
class CodePoints {
 public:
  explicit CodePoints(std::string_view text);
  size_t size() const { return size_; }
  /// Offsets out of order or past the end are an Error that starts with `place`.
  Range bytes_of(Range code_points, std::string_view place) const;
  size_t code_point_at(size_t byte) const;

 private:
  static constexpr size_t kStride = 32;
  size_t byte_at(size_t code_point) const;

  std::string_view text_;
  std::vector<size_t> bytes_;  // of every kStride-th code point
  size_t size_ = 0;
};

/// An Error with the line unless the text is UTF-8.
void check_text(std::string_view text, std::string_view name, int64_t first_line = 1);

/// An Error unless the mention that a file gives is the text at its offsets, white space aside.
void check_mention(std::string_view mention, std::string_view found, std::string_view place);

/// Trims and sorts the entities of a parsed document, and holds them to the limits.
void finish_document(Document& document, const Source& source);

/// The format in which to read a file. Nothing, with a note, for one that is to be skipped.
std::optional<Format> choose_format(const CorpusFile& file, const ReadOptions& options, Notes& notes);
/// Whether a file that may have been an OCR page is one, and of the format asked for; else skips or refuses it.
bool accept_ocr(const CorpusFile& file, Format asked, std::optional<Format> found, Notes& notes);
/// Parses and finishes the documents of a file.
std::vector<Document> parse_file(const CorpusFile& file, Format format, const ReadOptions& options, Notes& notes,
                                 PageTexts& texts, std::string_view brat_text = {});

bool looks_like_conll(std::string_view content, bool annotated);
bool looks_like_cnec(std::string_view content);
/// The marks of CNEC that are not entities.
bool is_auxiliary_mark(std::string_view type);

std::vector<Document> parse_conll(const Source& source);
std::vector<Document> parse_cnec(const Source& source);
std::vector<Document> parse_cnec_xml(const Source& source);
std::vector<Document> parse_brat(const Source& source, std::string_view text);
std::vector<Document> parse_label_studio(const Source& source);
std::vector<Document> parse_estner(const Source& source);
std::vector<Document> parse_jsonl(const Source& source);

}  // namespace kronika::data
