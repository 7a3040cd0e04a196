#include "train/run/checkpoint.h"

#include <fcntl.h>

#include "base/checksum.h"
#include "tensor/safetensors.h"
#include "tensor/values.h"

namespace kronika::train {
namespace {

constexpr const char* kVersion = "1";
constexpr const char* kChecksumKey = "checksum";

/// Covers the version too, so every later version must keep this definition.
std::string checksum_of(const TensorFile& content) {
  Checksum checksum;
  for (const auto& [key, text] : content.metadata) {
    if (key != kChecksumKey) checksum.add(key).add(text);
  }
  for (const auto& [name, tensor] : content.tensors) checksum.add(name).add(tensor.text()).add(tensor.bytes());
  return checksum.hex();
}

}  // namespace

Checkpoint read_checkpoint(const Path& path) {
  const File readable(path, O_RDONLY);
  TensorFile content;
  try {
    content = read_safetensors(path);
  } catch (const Error& failure) {
    throw DamagedCheckpoint("{}", failure.what());
  }
  require<DamagedCheckpoint>(content.metadata[kChecksumKey] == checksum_of(content),
                             "{}: the content does not match its checksum", path.string());
  require(content.metadata["version"] == kVersion, "{}: this checkpoint has format {}; it needs a newer kronika",
          path.string(), content.metadata["version"]);
  return {RunState::parse(content.metadata["state"]), std::move(content.tensors)};
}

void write_checkpoint(const Path& path, const Checkpoint& checkpoint, const std::function<void()>& on_copied) {
  for (const auto& [name, tensor] : checkpoint.tensors) {
    require(all_finite(tensor), "{} is not finite at step {}; a lower --learning-rate may help", name,
            checkpoint.state.steps);
  }
  TensorFile content{
      .tensors = checkpoint.tensors,
      .metadata = {{"format", "kronika-checkpoint"}, {"version", kVersion}, {"state", checkpoint.state.serialize()}}};
  content.metadata[kChecksumKey] = checksum_of(content);
  StagedFile staged(path);
  write_safetensors(content, staged.file());
  if (on_copied) on_copied();
  staged.commit();
}

}  // namespace kronika::train
