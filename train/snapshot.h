#pragma once

#include "train/run/checkpoint.h"
#include "train/stepper.h"

/// Between the flat buffers on a device and the named host tensors of a checkpoint.
namespace kronika::train {

/// On the CPU these are views of the live buffers, so that saving needs no more memory. A GPU's are copies.
std::map<std::string, Tensor> snapshot(const Stepper& stepper, const nn::Parameters& parameters, Stream& stream);

void restore(const Checkpoint& checkpoint, const Stepper& stepper, const nn::Parameters& parameters, Stream& stream);

/// By their names in a model folder.
std::map<std::string, Tensor> weights_of(const Checkpoint& checkpoint);

}  // namespace kronika::train
