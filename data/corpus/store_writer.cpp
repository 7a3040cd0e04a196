#include "data/corpus/store_writer.h"

#include <bit>

namespace kronika::data {

static_assert(std::endian::native == std::endian::little, "the store's numbers are written as they lie in memory");

template <class Value>
void StoreWriter::Output::append(std::span<const Value> values) {
  constexpr size_t kBufferBytes = 256 << 10;
  const std::span<const std::byte> bytes = std::as_bytes(values);
  buffer_.insert(buffer_.end(), bytes.begin(), bytes.end());
  if (buffer_.size() >= kBufferBytes) flush();
}

void StoreWriter::Output::flush() {
  checksum_.add(buffer_);
  file_.write(buffer_);
  buffer_.clear();
}

void StoreWriter::Output::finish(StoreManifest& manifest) {
  flush();
  manifest.files[file_.path().filename()] = {file_.size(), checksum_.hex()};
}

StoreWriter::Part::Part(const Path& folder, const PartFiles& files)
    : ids(folder / files.ids), offsets(folder / files.offsets) {
  mark_offset();
}

void StoreWriter::Part::mark_offset() { offsets.append<int64_t>({&id_count, 1}); }

StoreWriter::StoreWriter(const Path& folder, Tokenizer tokenizer, int length)
    : folder_(folder),
      tokenizer_(std::move(tokenizer)),
      manifest_{.length = length,
                .id_bytes = stored_id_bytes(tokenizer_.size()),
                .tokenizer_fingerprint = tokenizer_.fingerprint()},
      train_(folder, kTrainFiles),
      validation_(folder, kValidationFiles),
      token_counts_(tokenizer_.size()) {}

void StoreWriter::add(StorePart part, std::span<const int32_t> ids) {
  Part& target = part == StorePart::train ? train_ : validation_;
  if (manifest_.id_bytes == 2) {
    narrowed_.assign(ids.begin(), ids.end());
    target.ids.append<uint16_t>(narrowed_);
  } else {
    target.ids.append(ids);
  }
  target.id_count += std::ssize(ids);
  target.mark_offset();
  ++target.samples;
  if (part == StorePart::train) {
    for (const int32_t id : ids) ++token_counts_[id];
  }
}

void StoreWriter::finish() {
  Output counts(folder_ / kTokenCountsFile);
  counts.append<int64_t>(token_counts_);
  for (Output* output : {&counts, &train_.ids, &train_.offsets, &validation_.ids, &validation_.offsets}) {
    output->finish(manifest_);
  }
  std::filesystem::create_directory(folder_ / kStoreTokenizerFolder);
  tokenizer_.save(folder_ / kStoreTokenizerFolder, manifest_.length);
  manifest_.write(folder_);
}

}  // namespace kronika::data
