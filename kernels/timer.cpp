#include "kernels/timer.h"

#if KRONIKA_CUDA
#include <cuda_runtime_api.h>
#include <nvtx3/nvToolsExt.h>
#endif

#include <algorithm>

#include "tensor/cuda_stream.h"

namespace kronika::kernels {

Timestamp::Timestamp([[maybe_unused]] const Stream& stream) {
#if KRONIKA_CUDA
  if (stream.device() != Device::cuda) return;
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreateWithFlags(&event, cudaEventDefault), "create an event");
  event_ = std::shared_ptr<CUevent_st>(event, cudaEventDestroy);
  check_cuda(cudaEventRecord(event, static_cast<cudaStream_t>(stream.native())), "record an event");
#endif
}

double Timestamp::seconds_since(const Timestamp& earlier) const {
#if KRONIKA_CUDA
  if (event_) {
    float milliseconds = 0;
    check_cuda(cudaEventElapsedTime(&milliseconds, static_cast<cudaEvent_t>(earlier.event_.get()),
                                    static_cast<cudaEvent_t>(event_.get())),
               "read an event");
    return milliseconds / 1e3;
  }
#endif
  return std::chrono::duration<double>(time_ - earlier.time_).count();
}

#if KRONIKA_CUDA
TraceRange::TraceRange(const char* name) { nvtxRangePushA(name); }
TraceRange::~TraceRange() { nvtxRangePop(); }
#else
TraceRange::TraceRange(const char* /*name*/) {}
TraceRange::~TraceRange() = default;
#endif

Backup::Backup(Stream& stream, std::span<const Tensor> tensors) : stream_(stream) {
  for (const Tensor& tensor : tensors) {
    if (tensor) copies_.emplace_back(stream.upload(tensor), tensor);
  }
}

void Backup::restore() const {
  for (const auto& [copy, original] : copies_) stream_.copy(copy, original);
}

Timer::Timer(Stream& stream) : stream_(stream) {
#if KRONIKA_CUDA
  if (stream.device() != Device::cuda) return;
  int card = 0;
  int cache_bytes = 0;
  check_cuda(cudaGetDevice(&card), "name the GPU");
  check_cuda(cudaDeviceGetAttribute(&cache_bytes, cudaDevAttrL2CacheSize, card), "describe a GPU");
  cache_filler_ = stream.allocate(DType::fp32, {int64_t{4} * cache_bytes});  // 16 times the cache
#endif
}

double Timer::seconds(const std::function<void()>& work) const {
  if (cache_filler_) stream_.zero(cache_filler_);  // this also keeps the GPU busy while the host queues the work
  const Timestamp start(stream_);
  work();
  const Timestamp end(stream_);
  stream_.synchronize();
  return end.seconds_since(start);
}

double Timer::median_seconds(const Backup& inputs, int repeats, const std::function<void()>& work) const {
  std::vector<double> times;
  for (int run = 0; run <= repeats; ++run) {
    inputs.restore();
    const double time = seconds(work);
    if (run > 0) times.push_back(time);
  }
  return median(std::move(times));
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

}  // namespace kronika::kernels
