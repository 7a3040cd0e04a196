#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/options.h"
#include "data/annotation/document.h"
#include "data/annotation/format.h"
#include "data/annotation/tags.h"

namespace kronika::data {

struct WriteOptions {
  /// Standard output if not given. A folder for brat, and for PAGE and ALTO unless it ends in .xml.
  std::optional<Path> output;
  /// If not given, the one that the output's extension names, or else JSONL.
  std::optional<Format> format;
  TagScheme scheme = TagScheme::iob2;
  bool overwrite = false;
  /// Where Label Studio's labelling configuration goes. For a model's entities it is beside the output by default.
  std::optional<Path> label_config;
  /// The model that found the entities, if one did, and the labels that it knows. Not options.
  std::string model;
  std::vector<std::string> labels;

  /// --output, --format, --scheme, --overwrite and --label-config.
  void declare(Options& options);
  /// Only --format and --scheme.
  void declare_format(Options& options, std::string_view default_format);
  Format chosen_format() const;
  /// False for standard output, a pipe or a device.
  bool goes_to_disk() const;
  /// Refuses an output that exists, unless `overwrite` is set, or that cannot be made.
  void check_output() const;
};

/// A document that the format cannot hold. Nothing of it was written, and the writer can go on.
class UnwritableError : public Error {
 public:
  using Error::Error;
};

/// Streams documents to one output, which appears whole at `finish`.
class DocumentWriter {
 public:
  /// The output grows in a hidden folder beside it, which goes with the writer.
  explicit DocumentWriter(const WriteOptions& options);
  /// The output grows in `work`, which stays. It goes on from where `save` returned `saved`, or else starts anew.
  DocumentWriter(const WriteOptions& options, const Path& work, const std::optional<std::string>& saved);
  ~DocumentWriter();
  DocumentWriter(const DocumentWriter&) = delete;
  DocumentWriter& operator=(const DocumentWriter&) = delete;

  void write(const Document& document);
  /// Returns once all that was written is on the disk.
  std::string save();
  void finish();

  /// Whether an output is growing in this folder.
  static bool is_unfinished(const Path& work);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kronika::data
