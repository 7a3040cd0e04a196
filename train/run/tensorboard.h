#pragma once

#include <string>

#include "train/run/run_state.h"

/// The records of a TensorBoard event file: Event messages of Protocol Buffers, framed as TFRecords.
namespace kronika::train {

std::string tensorboard_header(double time);
std::string tensorboard_scalars(double time, int64_t step, const Figures& figures);

}  // namespace kronika::train
