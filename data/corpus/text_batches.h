#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/lines.h"

namespace kronika::data {

constexpr int kMaxThreads = 1024;

enum class TextLayout {
  lines,   // every line as it is
  corpus,  // a paragraph a line, trimmed; blank lines and the ends of files part the documents
};

/// Some consecutive lines of the input.
struct TextBatch {
  struct Line {
    uint32_t offset;
    uint32_t size;
    bool opens_document;
  };

  std::string_view text_of(const Line& line) const { return std::string_view(text).substr(line.offset, line.size); }

  std::string text;
  std::vector<Line> lines;
};

/// What one thread does with its batches.
class BatchWorker {
 public:
  virtual ~BatchWorker() = default;
  /// Runs beside the other workers.
  virtual void process(const TextBatch& batch) = 0;
  /// Follows each `process`, alone and in the order of the input.
  virtual void commit() = 0;
  /// Runs alone, after the last batch of all.
  virtual void finish() {}
};

/// Streams `files` through up to `threads` workers, each holding one batch at a time, and shows progress under
/// `label`. Input with no text is an Error.
void process_text(std::span<const InputFile> files, TextLayout layout, int threads, const std::string& label,
                  const std::function<std::unique_ptr<BatchWorker>()>& make_worker);

}  // namespace kronika::data
