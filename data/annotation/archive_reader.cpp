#include "data/annotation/archive_reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/checksum.h"

namespace kronika::data {
namespace {

Path common_folder(std::span<const Path> paths) {
  std::optional<Path> common;
  for (const Path& path : paths) {
    if (path == kStandardInput) continue;
    const Path whole = normal_absolute(path);
    const Path folder = std::filesystem::is_directory(path) ? whole : whole.parent_path();
    const Path before = common.value_or(folder);
    const auto end = std::ranges::mismatch(folder, before).in1;
    common.emplace();
    for (auto part = folder.begin(); part != end; ++part) *common /= *part;
  }
  return common.value_or("/");
}

}  // namespace

Shard Shard::parse(const std::string& text) {
  const std::vector<std::string_view> parts = split_at(text, '/');
  const Shard shard{parse_index(parts.front()).value_or(0), parse_index(parts.back()).value_or(0)};
  require<UsageError>(parts.size() == 2 && shard.index >= 1 && shard.index <= shard.count,
                      "expected I/N with I from 1 to N, as in 3/16, not {}", quoted_text(text));
  return shard;
}

std::string Shard::text() const { return fmt::format("{}/{}", index, count); }

bool Shard::has(const CorpusFile& file, size_t document) const {
  return count == 1 || (hash_of(file.relative.native()) % count + document) % count == index - 1;
}

ArchiveReader::ArchiveReader(std::vector<Path> inputs) : inputs_(std::move(inputs)) {
  if (inputs_.size() > 1) base_ = common_folder(inputs_);
  Checksum checksum;
  bool repeatable = true;
  for (const Path& path : inputs_) {
    repeatable &= path != kStandardInput && !std::filesystem::is_other(path);
    int64_t files = 0;
    for_each_input_file(path, [&](const InputFile& file) {
      const std::string name =
          file.found_in_folder ? file.path.native().substr(path.native().size()) : file.path.filename().native();
      checksum.add(fmt::format("{} {}\n", file.bytes, name.starts_with('/') ? name.substr(1) : name));
      total_bytes_ += file.bytes;
      ++files;
    });
    require(files > 0, "{}: the folder holds no files", path.string());
  }
  if (repeatable) fingerprint_ = checksum.hex();
}

Notes ArchiveReader::read(int threads, const Work& work, const std::function<void(const Turn&)>& begin_turn) const {
  constexpr size_t kBytesPerThread = 1 << 20;
  constexpr size_t kLeastWeight = 32 << 10;
  constexpr size_t kMostWeight = kBytesPerThread / 2;
  Notes notes;
  int64_t count = 0;
  size_t position = 0;
  FileWalk walk;
  walk.base = base_;
  walk.piece_bytes = piece_bytes;
  walk.wanted = [&](const CorpusFile& file) {
    if (check) check();
    if (!file.named && is_image(file.relative)) return false;
    return (!is_single_document(file.relative) || shard.has(file)) && ++count > passed;
  };

  Pipeline pipeline(threads > 1 ? threads : 0, threads * kBytesPerThread);
  const auto submit = [&](CorpusFile&& found) {
    const auto end = static_cast<size_t>(found.position);
    const Turn planned{count - 1, {count - 1 == passed && passed > 0 ? end : std::min(position, end), end}};
    position = end;
    // Large files are few at a time, and very large ones alone.
    const auto bytes = static_cast<size_t>(found.bytes);
    const size_t weight = std::max(std::clamp(bytes, kLeastWeight, kMostWeight), bytes / 32);
    pipeline.submit(
        [&, turn = planned, file = std::move(found)](int /*thread*/) mutable -> Pipeline::Finish {
          Notes own;
          Pipeline::Finish finish;
          try {
            file.load();
            finish = work(file, own);
          } catch (const Error& failure) {
            turn.failure = failure.what();
          }
          file = {};
          return [&, turn, own = std::move(own), finish = std::move(finish)] {
            notes.merge(own);
            begin_turn(turn);
            if (finish) finish();
          };
        },
        weight);
  };
  for (const Path& path : inputs_) walk.walk(path, submit);
  pipeline.finish_all();
  return notes;
}

}  // namespace kronika::data
