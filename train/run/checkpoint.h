#pragma once

#include <functional>

#include "base/error.h"
#include "base/files.h"
#include "tensor/tensor.h"
#include "train/run/run_state.h"

namespace kronika::train {

/// One safetensors file; docs/resuming.md gives its format.
struct Checkpoint {
  RunState state;
  std::map<std::string, Tensor>
      tensors;  // fp32 on the host, as "weight/NAME", "first_moment/NAME", "second_moment/NAME"
};

constexpr std::array<std::string_view, 3> kCheckpointGroups{"weight/", "first_moment/", "second_moment/"};

/// A checkpoint that is cut short or altered, as opposed to one that cannot be opened or is too new.
class DamagedCheckpoint : public Error {
 public:
  using Error::Error;
};

/// Checks every byte. The tensors view the mapped file.
Checkpoint read_checkpoint(const Path& path);

/// Atomic. A state that is not finite is refused. `on_copied` is called once the tensors are no longer read, before
/// the wait for the disk.
void write_checkpoint(const Path& path, const Checkpoint& checkpoint, const std::function<void()>& on_copied = {});

}  // namespace kronika::train
