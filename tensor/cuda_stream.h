#pragma once

#include <string_view>

#include "tensor/stream.h"

// Defined only in builds with CUDA.
namespace kronika {

GpuSurvey survey_cuda_devices();
std::unique_ptr<Stream> open_cuda_stream(int index, const DeviceInfo& info);

/// Throws "CUDA failed to ACTION: REASON" unless the cudaError_t `status` is success.
void check_cuda(int status, std::string_view action);

}  // namespace kronika
