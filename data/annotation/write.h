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
  /// Standard output if not given. A folder for brat.
  std::optional<Path> output;
  /// If not given, the one that the output's extension names, or else JSONL.
  std::optional<Format> format;
  TagScheme scheme = TagScheme::iob2;
  bool overwrite = false;

  /// --output, --format, --scheme and --overwrite.
  void declare(Options& options);
  /// Only --format and --scheme.
  void declare_format(Options& options, std::string_view default_format);
  Format chosen_format() const;
};

/// Streams documents to one output. A file appears, whole, at `finish`; one that exists is refused by the constructor
/// unless `overwrite` is set.
class DocumentWriter {
 public:
  explicit DocumentWriter(const WriteOptions& options);
  ~DocumentWriter();
  DocumentWriter(const DocumentWriter&) = delete;
  DocumentWriter& operator=(const DocumentWriter&) = delete;

  /// Formats of tokens get a segmented copy. An entity that the format cannot hold is an Error with its place.
  void write(const Document& document);
  void finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kronika::data
