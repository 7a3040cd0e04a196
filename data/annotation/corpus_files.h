#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/lines.h"

namespace kronika::data {

/// A file on the disk or in an archive, unpacked.
struct CorpusFile {
  std::string name;     // for messages
  Path relative;        // to the folder or archive that was named, without the extension of its compression
  bool named = false;   // by the user, and not found in a folder or archive
  std::string content;  // without a byte order mark

  std::optional<Path> unread;  // where the content is, until `load`
  std::string failure;         // why there is no content
  int64_t bytes = 0;           // of the content, if it were loaded
  int64_t first_line = 1;      // of a piece
  int64_t position = 0;        // the bytes on the disk that the walk has passed with it

  /// Throws the failure, if there is one.
  void load();
};

/// Visits files, and the files in folders and archives that are not hidden.
class FileWalk {
 public:
  void walk(const Path& path, const std::function<void(CorpusFile&&)>& visit);

  /// What `relative` starts from, in place of the path that is walked.
  std::optional<Path> base;
  /// Asked before a file is read.
  std::function<bool(const CorpusFile&)> wanted;
  /// If not 0, longer files of lines come in pieces that end at a blank line, or failing that at a line's end.
  size_t piece_bytes = 0;

 private:
  friend struct CorpusFile;
  using Visit = std::function<void(CorpusFile&&)>;
  void open(const InputFile& input, CorpusFile file, const Path& archive, const Visit& visit) const;
  void read_member(InputStream& stream, CorpusFile file, const Visit& visit) const;

  int64_t passed_bytes_ = 0;
};

/// Walks with each file loaded.
void for_each_corpus_file(const Path& path, const std::function<void(CorpusFile&&)>& visit);

/// Whether the name says that it is one page or text, and no archive.
bool is_single_document(const Path& name);
/// Whether the name says that it is a scan, which need not be opened.
bool is_image(const Path& name);

/// The texts that a Label Studio export names by URL, found by the URL's path and loaded at the first use.
class PageTexts {
 public:
  explicit PageTexts(std::optional<Path> location) : location_(std::move(location)) {}
  std::string_view text_at(std::string_view url);

 private:
  struct Page {
    CorpusFile file;
    int uses = 0;
  };
  void load();
  Page* find(const std::string& path);

  std::optional<Path> location_;
  std::multimap<std::string, Page> pages_;  // by file name
};

}  // namespace kronika::data
