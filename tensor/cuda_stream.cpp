#include "tensor/cuda_stream.h"

#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/units.h"

namespace kronika {
namespace {

template <class Handle, class Destroy>
auto owned(Handle handle, Destroy destroy) {
  return std::shared_ptr<std::remove_pointer_t<Handle>>(handle, destroy);
}

std::string version_text(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

class CudaEvent final : public Event {
 public:
  CudaEvent(int index, cudaStream_t stream) : index_(index), stream_(stream) {
    cudaEvent_t event = nullptr;
    check_cuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming | cudaEventBlockingSync), "create an event");
    event_ = owned(event, cudaEventDestroy);
  }

  void record() override { check_cuda(cudaEventRecord(event_.get(), stream_), "record an event"); }

  void wait() override {
    check_cuda(cudaSetDevice(index_), "select the GPU");  // or a new thread would open a context on GPU 0
    check_cuda(cudaEventSynchronize(event_.get()), "finish its work");
  }

 private:
  int index_;
  cudaStream_t stream_;
  std::shared_ptr<CUevent_st> event_;
};

class CudaStream final : public Stream {
 public:
  CudaStream(int index, DeviceInfo info) : index_(index), info_(std::move(info)) {
    check_cuda(cudaSetDevice(index), "select the GPU");
    cudaStream_t stream = nullptr;
    check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
    stream_ = owned(stream, cudaStreamDestroy);
  }

  Device device() const override { return Device::cuda; }
  const DeviceInfo& info() const override { return info_; }
  void* native() const override { return stream_.get(); }

  int64_t free_memory_bytes() const override {
    size_t free = 0;
    size_t total = 0;
    check_cuda(cudaMemGetInfo(&free, &total), "report its memory");
    return static_cast<int64_t>(free);
  }

  std::shared_ptr<void> allocate_bytes(int64_t bytes) override {
    void* memory = nullptr;
    check_cuda(cudaMalloc(&memory, std::max<int64_t>(bytes, 1)),
               fmt::format("allocate {} on the {}", format_bytes(static_cast<double>(bytes)), info_.name));
    return owned(memory, cudaFree);
  }

  std::shared_ptr<void> allocate_staging_bytes(int64_t bytes) override {
    void* memory = nullptr;
    check_cuda(cudaMallocHost(&memory, std::max<int64_t>(bytes, 1)), "allocate pinned host memory");
    return owned(memory, cudaFreeHost);
  }

  void synchronize() override { check_cuda(cudaStreamSynchronize(stream_.get()), "finish its work"); }

  std::unique_ptr<Event> make_event() override { return std::make_unique<CudaEvent>(index_, stream_.get()); }

  std::function<void()> record(std::function<void()> work) override {
    // Thread-local, because other threads go on waiting for events meanwhile.
    check_cuda(cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeThreadLocal), "begin a graph");
    cudaGraph_t captured = nullptr;
    try {
      work();
    } catch (...) {
      if (cudaStreamEndCapture(stream_.get(), &captured) == cudaSuccess) cudaGraphDestroy(captured);
      cudaGetLastError();
      throw;
    }
    check_cuda(cudaStreamEndCapture(stream_.get(), &captured), "end a graph");
    const auto graph = owned(captured, cudaGraphDestroy);
    cudaGraphExec_t executable = nullptr;
    check_cuda(cudaGraphInstantiateWithFlags(&executable, graph.get(), 0), "build a graph");
    return [executable = owned(executable, cudaGraphExecDestroy), stream = stream_] {
      check_cuda(cudaGraphLaunch(executable.get(), stream.get()), "launch a graph");
    };
  }

 private:
  void copy_bytes(const void* source, void* target, int64_t bytes) override {
    check_cuda(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, stream_.get()), "copy memory");
  }

  void zero_bytes(void* target, int64_t bytes) override {
    check_cuda(cudaMemsetAsync(target, 0, bytes, stream_.get()), "clear memory");
  }

  int index_;
  DeviceInfo info_;
  std::shared_ptr<CUstream_st> stream_;
};

}  // namespace

void check_cuda(int status, std::string_view action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // reported here, so that a later launch is not blamed
  throw Error("CUDA failed to {}: {}", action, cudaGetErrorString(static_cast<cudaError_t>(status)));
}

GpuSurvey survey_cuda_devices() {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) return {.problem = "no NVIDIA driver is installed"};

  GpuSurvey survey{.driver_version = version_text(driver)};
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess) {
    cudaGetLastError();
    survey.broken = status != cudaErrorNoDevice && status != cudaErrorStubLibrary;
    survey.problem = status == cudaErrorInsufficientDriver
                         ? fmt::format(
                               "the driver runs CUDA {0} at most, and this program was built with {1}; "
                               "build it with `make CUDA_VERSION={0}`",
                               survey.driver_version, version_text(CUDART_VERSION))
                         : cudaGetErrorString(status);
    return survey;
  }
  for (int index = 0; index < count; ++index) {
    cudaDeviceProp card{};
    check_cuda(cudaGetDeviceProperties(&card, index), "describe a GPU");
    survey.gpus.push_back({.name = card.name,
                           .memory_bytes = static_cast<int64_t>(card.totalGlobalMem),
                           .compute_capability = 10 * card.major + card.minor,
                           .multiprocessors = card.multiProcessorCount,
                           .shared_memory_per_block = static_cast<int>(card.sharedMemPerBlockOptin),
                           .shared_memory_per_multiprocessor = static_cast<int>(card.sharedMemPerMultiprocessor)});
  }
  return survey;
}

std::unique_ptr<Stream> open_cuda_stream(int index, const DeviceInfo& info) {
  return std::make_unique<CudaStream>(index, info);
}

}  // namespace kronika
