#include "kernels/context.h"

namespace kronika::kernels {

Context::Context(Device device, int threads, int gpu_index) : stream_(Stream::open(device, gpu_index)) {
  if (device == Device::cpu) {
    cpu_ = cpu::make_backend(threads);
  } else if constexpr (kBuiltWithCuda) {
    cuda_ = cuda::make_backend(*stream_);
  }
}

}  // namespace kronika::kernels
