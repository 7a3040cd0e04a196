#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/files.h"

namespace kronika::data {

/// A file on the disk or in an archive, unpacked.
struct CorpusFile {
  std::string name;     // for messages
  Path relative;        // to the folder or archive that was named, without the extension of its compression
  bool named = false;   // by the user, and not found in a folder or archive
  std::string content;  // without a byte order mark
};

/// Visits a file, or the files in a folder or archive that are not hidden.
void for_each_corpus_file(const Path& path, const std::function<void(CorpusFile&&)>& visit);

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
