#include "data/corpus/token_store.h"

#include <fcntl.h>

#include <algorithm>

#include "base/checksum.h"
#include "base/error.h"
#include "data/corpus/store_manifest.h"

namespace kronika::data {
namespace {

template <class Value>
std::span<const Value> values_of(const MappedFile& file) {
  return {reinterpret_cast<const Value*>(file.bytes().data()), file.bytes().size() / sizeof(Value)};
}

void require_intact(bool intact, const Path& path, std::string_view fault) {
  if (!intact) throw Error("{}: {}; copy or prepare the store again", path.string(), fault);
}

StoreManifest read_manifest_and_check_sizes(const Path& folder) {
  StoreManifest manifest = StoreManifest::read(folder);
  for (const auto& [name, entry] : manifest.files) {
    const int64_t bytes = File(folder / name, O_RDONLY).size();
    require_intact(bytes == entry.bytes, folder / name,
                   bytes < entry.bytes ? "the file is cut short" : "the file is longer than it was written");
  }
  return manifest;
}

}  // namespace

struct Samples::Mapping {
  Mapping(const Path& folder, const PartFiles& files, const StoreManifest& manifest, const Tokenizer& tokenizer)
      : ids_path(folder / files.ids),
        offsets_path(folder / files.offsets),
        ids(ids_path),
        offsets_file(offsets_path),
        offsets(values_of<uint64_t>(offsets_file)),
        id_bytes(stored_id_bytes(tokenizer.size())),
        id_count(ids.bytes().size() / id_bytes),
        longest(manifest.length - kFrameTokens),
        vocabulary_size(tokenizer.size()),
        special(tokenizer.special()) {
    require_intact(offsets.size() >= 2 && offsets.front() == 0 && offsets.back() == id_count, offsets_path,
                   "the offsets are damaged");
  }

  Path ids_path;
  Path offsets_path;
  MappedFile ids;
  MappedFile offsets_file;
  std::span<const uint64_t> offsets;
  int id_bytes;
  uint64_t id_count;
  uint64_t longest;
  uint32_t vocabulary_size;
  SpecialTokens special;
};

int64_t Samples::size() const { return std::ssize(mapping_->offsets) - 1; }

int64_t Samples::token_count() const { return static_cast<int64_t>(mapping_->id_count) + kFrameTokens * size(); }

void Samples::read(int64_t index, std::vector<int32_t>& ids) const {
  const Mapping& part = *mapping_;
  require(index >= 0 && index < size(), "there is no sample {} among {}", index, size());
  const uint64_t begin = part.offsets[index];
  const uint64_t end = part.offsets[index + 1];
  require_intact(begin < end && end <= part.id_count && end - begin <= part.longest, part.offsets_path,
                 "an offset is damaged");

  ids.resize(end - begin + kFrameTokens);
  ids.front() = part.special.begin;
  ids.back() = part.special.end;
  if (part.id_bytes == 2) {
    std::ranges::copy(values_of<uint16_t>(part.ids).subspan(begin, end - begin), ids.begin() + 1);
  } else {
    std::ranges::copy(values_of<int32_t>(part.ids).subspan(begin, end - begin), ids.begin() + 1);
  }
  uint32_t highest = 0;
  for (const int32_t id : ids) highest = std::max(highest, static_cast<uint32_t>(id));
  require_intact(highest < part.vocabulary_size, part.ids_path, "an id is damaged");
}

struct TokenStore::Content {
  explicit Content(const Path& path)
      : folder(path),
        manifest(read_manifest_and_check_sizes(path)),
        tokenizer(Tokenizer::load(path / kStoreTokenizerFolder)),
        counts(path / kTokenCountsFile) {
    require_intact(tokenizer.fingerprint() == manifest.tokenizer_fingerprint, path / kStoreTokenizerFolder,
                   "this is not the tokenizer that the store was prepared with");
    require_intact(std::ssize(values_of<int64_t>(counts)) == tokenizer.size(), path / kTokenCountsFile,
                   "the counts do not fit the vocabulary");
    train.mapping_ = std::make_shared<Samples::Mapping>(path, kTrainFiles, manifest, tokenizer);
    validation.mapping_ = std::make_shared<Samples::Mapping>(path, kValidationFiles, manifest, tokenizer);
  }

  Path folder;
  StoreManifest manifest;
  Tokenizer tokenizer;
  MappedFile counts;
  Samples train;
  Samples validation;
};

TokenStore::TokenStore(const Path& folder) : content_(std::make_shared<Content>(folder)) {}

const Samples& TokenStore::train() const { return content_->train; }
const Samples& TokenStore::validation() const { return content_->validation; }
int TokenStore::length() const { return content_->manifest.length; }
const Tokenizer& TokenStore::tokenizer() const { return content_->tokenizer; }
std::string TokenStore::fingerprint() const { return content_->manifest.fingerprint(); }
std::span<const int64_t> TokenStore::token_counts() const { return values_of<int64_t>(content_->counts); }

void TokenStore::verify() const {
  std::vector<std::byte> buffer(1 << 20);
  for (const auto& [name, entry] : content_->manifest.files) {
    const File file(content_->folder / name, O_RDONLY);
    Checksum checksum;
    for (int64_t offset = 0; offset < entry.bytes; offset += std::ssize(buffer)) {
      const auto block = std::span(buffer).first(std::min<int64_t>(std::ssize(buffer), entry.bytes - offset));
      file.read(offset, block);
      checksum.add(block);
    }
    require_intact(checksum.hex() == entry.checksum, file.path(), "the checksum differs, so the file is damaged");
  }
}

}  // namespace kronika::data
