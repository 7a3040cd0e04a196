#include "train/snapshot.h"

namespace kronika::train {

std::map<std::string, Tensor> snapshot(const Stepper& stepper, const nn::Parameters& parameters, Stream& stream) {
  std::map<std::string, Tensor> tensors;
  for (size_t group = 0; const Tensor& flat : stepper.state()) {
    const std::string prefix(kCheckpointGroups[group++]);
    for (const auto& [name, tensor] : parameters.by_name(stream.to_host(flat))) tensors[prefix + name] = tensor;
  }
  return tensors;
}

void restore(const Checkpoint& checkpoint, const Stepper& stepper, const nn::Parameters& parameters, Stream& stream) {
  for (size_t group = 0; const Tensor& flat : stepper.state()) {
    const std::string prefix(kCheckpointGroups[group++]);
    stream.zero(flat);
    for (const auto& [name, tensor] : parameters.by_name(flat)) {
      const auto stored = checkpoint.tensors.find(prefix + name);
      require(stored != checkpoint.tensors.end(), "the checkpoint lacks {}{}", prefix, name);
      stream.copy(stored->second, tensor);
    }
  }
  stream.synchronize();
}

std::map<std::string, Tensor> weights_of(const Checkpoint& checkpoint) {
  const std::string_view prefix = kCheckpointGroups[0];
  std::map<std::string, Tensor> weights;
  for (const auto& [name, tensor] : checkpoint.tensors) {
    if (name.starts_with(prefix)) weights[name.substr(prefix.size())] = tensor;
  }
  return weights;
}

}  // namespace kronika::train
