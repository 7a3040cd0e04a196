#include "bench/timer.h"

#if KRONIKA_CUDA
#include <cuda_runtime_api.h>
#endif

#include "base/stopwatch.h"
#include "tensor/cuda_stream.h"

namespace kronika::bench {
namespace {

constexpr int64_t kCacheFillerFloats = 128 << 20;  // several times any card's L2 cache

#if KRONIKA_CUDA
/// When the GPU reached this point of the stream.
class Timestamp {
 public:
  Timestamp() { check_cuda(cudaEventCreate(&event_), "create an event"); }
  ~Timestamp() { cudaEventDestroy(event_); }
  Timestamp(const Timestamp&) = delete;
  Timestamp& operator=(const Timestamp&) = delete;

  void take(const Stream& stream) const {
    check_cuda(cudaEventRecord(event_, static_cast<cudaStream_t>(stream.native())), "record an event");
  }

  double seconds_since(const Timestamp& earlier) const {
    float milliseconds = 0;
    check_cuda(cudaEventElapsedTime(&milliseconds, earlier.event_, event_), "read an event");
    return milliseconds / 1e3;
  }

 private:
  cudaEvent_t event_ = nullptr;
};
#endif

}  // namespace

Timer::Timer(Stream& stream) : stream_(stream) {
  if (stream.device() == Device::cuda) cache_filler_ = stream.allocate(DType::fp32, {kCacheFillerFloats});
}

double Timer::seconds(const std::function<void()>& work) const {
#if KRONIKA_CUDA
  if (cache_filler_) {
    const Timestamp start;
    const Timestamp end;
    stream_.zero(cache_filler_);  // this also keeps the GPU busy while the host queues the work
    start.take(stream_);
    work();
    end.take(stream_);
    stream_.synchronize();
    return end.seconds_since(start);
  }
#endif
  const Stopwatch stopwatch;
  work();
  stream_.synchronize();
  return stopwatch.seconds();
}

}  // namespace kronika::bench
