#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/files.h"

namespace kronika::data {

/// The two files of a part: its samples' ids end to end, and where each sample starts.
struct PartFiles {
  std::string_view ids;
  std::string_view offsets;
};

constexpr std::string_view kManifestFile = "store.json";
constexpr std::string_view kStoreTokenizerFolder = "tokenizer";
constexpr std::string_view kTokenCountsFile = "train.counts";
constexpr PartFiles kTrainFiles{"train.ids", "train.offsets"};
constexpr PartFiles kValidationFiles{"validation.ids", "validation.offsets"};
constexpr std::array kStoreEntries{kManifestFile,       kStoreTokenizerFolder, kTokenCountsFile,        kTrainFiles.ids,
                                   kTrainFiles.offsets, kValidationFiles.ids,  kValidationFiles.offsets};

/// The begin and the end token, which every sample has and which are not stored.
constexpr int kFrameTokens = 2;

constexpr int stored_id_bytes(int32_t vocabulary_size) { return vocabulary_size <= 1 << 16 ? 2 : 4; }

/// What store.json says.
struct StoreManifest {
  struct Entry {
    int64_t bytes = 0;
    std::string checksum;
  };

  /// Checks the version and the manifest's own checksum.
  static StoreManifest read(const Path& folder);
  void write(const Path& folder) const;
  /// Covers the whole store, through the checksums of its files.
  std::string fingerprint() const;

  int length = 0;
  int id_bytes = 0;
  std::string tokenizer_fingerprint;
  std::map<std::string, Entry> files;
};

}  // namespace kronika::data
