#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"
#include "data/tokenizer/tokenizer.h"

namespace kronika::data {

/// One part of a token store, mapped into memory. Copies share the mapping.
class Samples {
 public:
  int64_t size() const;
  /// Over all samples, with their begin and end tokens.
  int64_t token_count() const;
  /// Replaces `ids` by a sample, with its begin and end tokens. Thread-safe. A damaged id or offset is an Error.
  void read(int64_t index, std::vector<int32_t>& ids) const;

 private:
  friend class TokenStore;
  struct Mapping;
  std::shared_ptr<const Mapping> mapping_;
};

/// The folder that `kronika prepare` writes; docs/data.md gives its format. Copies are cheap.
class TokenStore {
 public:
  /// Checks the version and the sizes of the files, but reads no sample.
  explicit TokenStore(const Path& folder);

  const Samples& train() const;
  const Samples& validation() const;
  /// No sample has more tokens.
  int length() const;
  const Tokenizer& tokenizer() const;
  /// Of the content, not of the path or the time.
  std::string fingerprint() const;
  /// How often each id occurs in the training part, leaving out the begin and end tokens around the samples.
  std::span<const int64_t> token_counts() const;
  /// Reads everything and checks all checksums.
  void verify() const;

 private:
  struct Content;
  std::shared_ptr<const Content> content_;
};

}  // namespace kronika::data
