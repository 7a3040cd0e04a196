#pragma once

#include <memory>

#include "base/version.h"
#include "tensor/stream.h"

/// Each operation is a struct of tensors and options, whose header states its contract. All of them share these rules:
///
/// - "Activations" are fp32 or bf16 on the CPU and bf16 on a GPU, of one type within an operation. Arithmetic and
///   sums are fp32 or wider, but see `allow_fixed_point`. Biases, norms, embedding tables and all parameter gradients
///   are fp32.
/// - Unless an operation says otherwise, tensors are contiguous and start on a 16-byte boundary, and matrices have a
///   multiple of 8 columns. Any number of rows works, 0 too. Element offsets may pass 2^31.
/// - A batch may end in filler rows. They hold finite values on the way forward and zeros on the way back, so most
///   operations need not know about them.
/// - The host never reads a tensor of a GPU, so that a recorded graph stays right when the contents change.
/// - The same inputs give the same bytes: no floating-point sum depends on timing.
namespace kronika::kernels {

namespace cpu {
class Backend;
std::shared_ptr<Backend> make_backend(int threads);
/// Whether this processor multiplies bf16 matrices faster than fp32 ones.
bool has_fast_bf16();
}  // namespace cpu

namespace cuda {
class Backend;
std::shared_ptr<Backend> make_backend(Stream& stream);
}  // namespace cuda

/// Where operations run: a stream, with the library handles and the workspace of its back end. One thread uses it.
class Context {
 public:
  /// `threads` matters on the CPU and `gpu_index` on a GPU.
  Context(Device device, int threads, int gpu_index = 0);

  Device device() const { return stream_->device(); }
  Stream& stream() const { return *stream_; }

  /// Checks the operation's shapes and types, and queues it.
  template <class Operation>
  void run(const Operation& operation) const {
    check(operation);
    if (cpu_) {
      launch(*cpu_, operation);
    } else if constexpr (kBuiltWithCuda) {
      launch(*cuda_, operation);
    }
  }

 private:
  std::unique_ptr<Stream> stream_;
  std::shared_ptr<cpu::Backend> cpu_;
  std::shared_ptr<cuda::Backend> cuda_;
};

/// Declares the three functions behind `Context::run`, which live in kernels/, kernels/cpu/ and kernels/cuda/.
#define KRONIKA_OPERATION(Operation)                         \
  void check(const Operation& operation);                    \
  namespace cpu {                                            \
  void launch(Backend& backend, const Operation& operation); \
  }                                                          \
  namespace cuda {                                           \
  void launch(Backend& backend, const Operation& operation); \
  }

}  // namespace kronika::kernels
