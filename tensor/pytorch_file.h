#pragma once

#include "tensor/tensor_file.h"

namespace kronika {

/// A dictionary of tensors as `torch.save` writes it, in a zip archive or in the format before PyTorch 1.6. Nothing is
/// executed, and a pickle that holds anything else is refused. Only tensors that are not contiguous are copied.
TensorFile parse_pytorch_file(const FileBytes& file);

}  // namespace kronika
