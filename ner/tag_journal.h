#pragma once

#include <future>
#include <map>

#include "data/annotation/write.h"
#include "train/run/run_lock.h"

namespace kronika::ner {

/// How far a job has come through its inputs.
struct TagPosition {
  int64_t file = 0;
  size_t items = 0;  // of that file: its documents, or its failure
  size_t disk_bytes = 0;
  int64_t documents = 0;
  int64_t entities = 0;
  int64_t skipped = 0;
  std::vector<std::string> first_failures;
};

/// The folder `OUTPUT.kronika-partial`, where an output grows beside the record of how much of it is on the disk.
class TagJournal {
 public:
  /// What must stay the same for a job to go on, by its name in messages.
  using Identity = std::map<std::string, std::string>;

  /// Locks the folder. Another job's record is refused, or dropped if the options overwrite.
  /// The identity is asked for only to read or write a record, which a short job never does.
  TagJournal(const data::WriteOptions& options, std::shared_future<Identity> identity);
  /// Removes the folder unless it holds a record to go on from.
  ~TagJournal();
  TagJournal(const TagJournal&) = delete;
  TagJournal& operator=(const TagJournal&) = delete;

  const TagPosition& start() const { return start_; }
  /// Nothing if the job was killed between finishing its output and removing the folder.
  data::DocumentWriter* writer() { return writer_ ? &*writer_ : nullptr; }
  /// The writer must hold exactly what precedes the position.
  void save(const TagPosition& position);
  void finish();

 private:
  std::optional<std::string> load(bool overwrite);

  Path folder_;
  std::shared_future<Identity> identity_;
  std::optional<train::RunLock> lock_;
  TagPosition start_;
  std::optional<data::DocumentWriter> writer_;
};

}  // namespace kronika::ner
