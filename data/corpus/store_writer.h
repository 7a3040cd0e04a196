#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/checksum.h"
#include "data/corpus/store_manifest.h"
#include "data/tokenizer/tokenizer.h"

namespace kronika::data {

enum class StorePart { train, validation };

/// Streams samples into the files of a token store, in an existing folder.
class StoreWriter {
 public:
  StoreWriter(const Path& folder, Tokenizer tokenizer, int length);

  /// `ids` are without the begin and end tokens.
  void add(StorePart part, std::span<const int32_t> ids);
  int64_t sample_count(StorePart part) const { return (part == StorePart::train ? train_ : validation_).samples; }
  void finish();

 private:
  /// A buffered file that keeps its own checksum.
  class Output {
   public:
    explicit Output(const Path& path) : file_(File::create(path)) {}
    template <class Value>
    void append(std::span<const Value> values);
    void finish(StoreManifest& manifest);

   private:
    void flush();

    File file_;
    std::vector<std::byte> buffer_;
    Checksum checksum_;
  };

  struct Part {
    Part(const Path& folder, const PartFiles& files);
    void mark_offset();

    Output ids;
    Output offsets;
    int64_t id_count = 0;
    int64_t samples = 0;
  };

  Path folder_;
  Tokenizer tokenizer_;
  StoreManifest manifest_;
  Part train_;
  Part validation_;
  std::vector<int64_t> token_counts_;
  std::vector<uint16_t> narrowed_;
};

}  // namespace kronika::data
