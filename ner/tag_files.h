#pragma once

#include "data/annotation/archive_reader.h"
#include "data/annotation/write.h"
#include "nn/hardware.h"

namespace kronika::ner {

struct TagJob {
  std::vector<Path> inputs;
  Path model;  // a folder
  std::optional<data::Format> input_format;
  data::Shard shard;
  data::WriteOptions writing;
  double checkpoint_seconds = 30;
  nn::HardwareRequest hardware;
  /// If set, it gets the documents and nothing is written.
  std::function<void(const data::Document&)> show;
};

struct TagOutcome {
  bool stopped = false;  // by a signal, with its state saved
  int64_t skipped = 0;   // files and documents, each of which was named
};

/// Streams the inputs through the model on every GPU, or on all cores, and writes them in their order. With an output
/// on the disk, the same job goes on from where it was stopped or killed.
TagOutcome tag_files(TagJob job);

}  // namespace kronika::ner
