#pragma once

#include "base/pipeline.h"
#include "data/annotation/corpus_files.h"
#include "data/annotation/parsing.h"

namespace kronika::data {

/// One of `count` parts of an archive. A page's part follows from its name alone.
struct Shard {
  uint64_t index = 1;
  uint64_t count = 1;

  /// Reads "I/N".
  static Shard parse(const std::string& text);
  std::string text() const;
  /// Whether it has this document of the file, counted from 0.
  bool has(const CorpusFile& file, size_t document = 0) const;
};

/// Reads files, folders and archives of any size in parallel, in a stable order, with a few files in memory at a time.
/// Pages are named from the folder that holds all the inputs.
class ArchiveReader {
 public:
  /// What became of one file, on the caller's thread and in order.
  struct Turn {
    int64_t index = 0;  // among the files that were not left out
    Range disk_bytes;   // of `total_bytes`
    std::string failure;
  };
  /// Runs on any thread, with the file loaded. An Error from it is the file's failure, and the rest goes on.
  using Work = std::function<Pipeline::Finish(CorpusFile&, Notes&)>;

  /// Looks at the name and size of every file on the disk, and refuses an input that is missing.
  explicit ArchiveReader(std::vector<Path> inputs);

  int64_t total_bytes() const { return total_bytes_; }
  /// Of those names and sizes; nothing if an input is a pipe, which can be read only once.
  const std::optional<std::string>& fingerprint() const { return fingerprint_; }

  /// `begin_turn` precedes what `work` returned for the file. Scans are left out, and so are the files of one document
  /// in other shards; `passed` files are not read. Returns the notes.
  Notes read(int threads, const Work& work, const std::function<void(const Turn&)>& begin_turn) const;

  Shard shard;
  int64_t passed = 0;
  size_t piece_bytes = 0;  // see FileWalk
  /// Called before each file, read or not.
  std::function<void()> check;

 private:
  std::vector<Path> inputs_;
  std::optional<Path> base_;
  int64_t total_bytes_ = 0;
  std::optional<std::string> fingerprint_;
};

}  // namespace kronika::data
