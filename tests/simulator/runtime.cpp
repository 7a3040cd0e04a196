// The functions of CUDA's runtime that kronika calls.

#include "tests/simulator/runtime.h"

#include <cuda_runtime_api.h>
#include <sys/mman.h>

#include <boost/core/demangle.hpp>
#include <cstdio>
#include <cstring>

#include "tests/simulator/machine.h"
#include "tests/simulator/simulator.h"

using namespace kronika::simulator;

struct CUstream_st {};

struct CUevent_st {
  int card = 0;
  bool timed = false;
  std::shared_ptr<Queue> queue;  // null until it is recorded
  int64_t position = 0;
  bool captured = false;
  int64_t milliseconds = 0;
};

struct CUgraph_st {
  std::vector<Work> work;
};

struct CUgraphExec_st : CUgraph_st {};

namespace {

constexpr int kDefaultSharedBytes = 48 << 10;

struct HostThread {
  int card = 0;
  cudaError_t unreported = cudaSuccess;
  cudaError_t described = cudaSuccess;
  char description[1024] = "";
};
thread_local HostThread host;

cudaError_t call(const std::function<void()>& body) {
  const std::lock_guard guard(machine().lock);
  try {
    body();
    return cudaSuccess;
  } catch (const Refusal<cudaError_t>& refusal) {
    std::snprintf(host.description, sizeof host.description, "%s", refusal.what());
    return host.unreported = host.described = refusal.status;
  }
}

template <class Object>
cudaError_t destroy(Object* object) {
  return call([&] { delete object; });
}

const std::shared_ptr<Queue>& queue_of(cudaStream_t stream) {
  const auto found = machine().queues.find(stream);
  refuse_unless(found != machine().queues.end(), cudaErrorInvalidResourceHandle,
                "the stream was destroyed or is the default one");
  return found->second;
}

void push_on_current_card(cudaStream_t stream, Work work) {
  Queue& queue = *queue_of(stream);
  refuse_unless(queue.card == host.card, cudaErrorInvalidResourceHandle,
                "the stream is on GPU {}, but this thread selected GPU {}", queue.card, host.card);
  queue.push(std::move(work));
}

void check_card(int card) {
  refuse_unless(card >= 0 && card < settings().cards, cudaErrorInvalidDevice, "there is no GPU {}", card);
}

void check_device_bytes(const void* pointer, size_t bytes) {
  refuse_unless(machine().memory.holds(pointer, static_cast<int64_t>(bytes)), cudaErrorInvalidValue,
                "{} bytes do not lie within one allocation", bytes);
}

bool is_pageable(const void* pointer, size_t bytes) {
  return !machine().memory.spans(pointer) && !machine().is_pinned(pointer, static_cast<int64_t>(bytes));
}

/// A kernel here could read the host's memory, which one on a GPU cannot. So no argument may look like its address.
void check_for_host_pointers(const std::string& name, std::span<const std::byte> arguments) {
  for (size_t offset = 0; offset + sizeof(void*) <= arguments.size(); offset += sizeof(void*)) {
    std::byte* word = nullptr;
    std::memcpy(static_cast<void*>(&word), &arguments[offset], sizeof word);
    const auto number = reinterpret_cast<uintptr_t>(word);
    if (number >> 40 == 0 || !is_pageable(word, 0)) continue;  // smaller numbers are sizes
    const bool mapped = msync(word - number % kPageBytes, 1, MS_ASYNC) == 0;
    refuse_unless(!mapped, cudaErrorIllegalAddress, "{} holds a host address at byte {}", name, offset);
  }
}

void check_limits(const std::string& name, const void* kernel, const Launch& launch) {
  const auto [x, y, z] = launch.grid;
  refuse_unless(x >= 1 && y >= 1 && z >= 1 && x < 1U << 31 && y < 1U << 16 && z < 1U << 16,
                cudaErrorInvalidConfiguration, "{} cannot have a grid of ({}, {}, {})", name, x, y, z);
  refuse_unless(launch.threads >= 1 && launch.threads <= kMaxThreads, cudaErrorInvalidConfiguration,
                "{} cannot have {} threads a block", name, launch.threads);
  const int allowed =
      machine().shared_bytes_allowed.try_emplace({host.card, kernel}, kDefaultSharedBytes).first->second;
  refuse_unless(launch.shared_bytes >= 0 && launch.shared_bytes <= allowed, cudaErrorInvalidValue,
                "{} asks for {} bytes of shared memory, but has opted in to {}", name, launch.shared_bytes, allowed);
}

}  // namespace

namespace kronika::simulator {

void queue_kernel(cudaStream_t stream, const void* kernel, const std::type_info& type,
                  std::span<const std::byte> arguments, Launch launch) {
  call([&] {
    std::string name = boost::core::demangle(type.name());
    name = "the kernel of " + name.substr(name.rfind(':', name.find('<')) + 1);
    check_limits(name, kernel, launch);
    check_for_host_pointers(name, arguments);
    push_on_current_card(stream, {name, std::bind_front(run_grid, std::move(launch))});
  });
}

cudaError_t queue_work(cudaStream_t stream, std::string name, std::function<void(const DeviceMemory&)> work) {
  return call([&] { push_on_current_card(stream, {std::move(name), std::move(work)}); });
}

}  // namespace kronika::simulator

cudaError_t cudaGetLastError() { return std::exchange(host.unreported, cudaSuccess); }

const char* cudaGetErrorString(cudaError_t status) {
  if (status == cudaSuccess) return "no error";
  return status == host.described ? host.description : "an earlier error";
}

// Cards

cudaError_t cudaDriverGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  return call([&] {
    *count = settings().cards;
    refuse_unless(*count > 0, cudaErrorNoDevice, "no CUDA-capable device is detected");
  });
}

cudaError_t cudaSetDevice(int card) {
  return call([&] {
    check_card(card);
    host.card = card;
  });
}

cudaError_t cudaGetDevice(int* card) {
  *card = host.card;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int card) {
  return call([&] {
    check_card(card);
    refuse_unless(attribute == cudaDevAttrL2CacheSize, cudaErrorInvalidValue, "the attribute is not simulated");
    *value = 4096;  // there is no cache, and clearing a large one would slow every timing
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int card) {
  return call([&] {
    check_card(card);
    *properties = {};
    std::snprintf(properties->name, sizeof properties->name, "simulated %s",
                  settings().compute_capability == Settings{}.compute_capability ? "A40" : "GPU");
    properties->totalGlobalMem = settings().memory_bytes;
    properties->major = settings().compute_capability / 10;
    properties->minor = settings().compute_capability % 10;
    properties->multiProcessorCount = settings().multiprocessors;
    properties->sharedMemPerBlockOptin = settings().shared_bytes_per_block();
    properties->sharedMemPerMultiprocessor = properties->sharedMemPerBlockOptin + 1024;
  });
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  return call([&] {
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return;  // the others concern speed
    refuse_unless(value >= 0 && value <= settings().shared_bytes_per_block(), cudaErrorInvalidValue,
                  "a block can have {} bytes of shared memory, not {}", settings().shared_bytes_per_block(), value);
    machine().shared_bytes_allowed[{host.card, kernel}] = value;
  });
}

// Memory

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return call([&] {
    *total = settings().memory_bytes;
    *free = *total - machine().memory.used_bytes(host.card);
  });
}

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  return call([&] {
    machine().forbid_during_capture("cudaMalloc");
    *pointer = machine().memory.allocate(host.card, static_cast<int64_t>(bytes));
  });
}

cudaError_t cudaFree(void* pointer) {
  return call([&] {
    machine().forbid_during_capture("cudaFree");
    machine().drain_all();
    if (pointer) machine().memory.free(pointer);
  });
}

cudaError_t cudaMallocHost(void** pointer, size_t bytes) {
  return call([&] {
    machine().forbid_during_capture("cudaMallocHost");
    std::vector<std::byte> memory(bytes);
    poison(memory);
    *pointer = memory.data();
    machine().pinned[*pointer] = std::move(memory);
  });
}

cudaError_t cudaFreeHost(void* pointer) {
  return call([&] {
    machine().forbid_during_capture("cudaFreeHost");
    machine().drain_all();
    refuse_unless(machine().pinned.erase(pointer) == 1, cudaErrorInvalidValue, "the memory is not pinned");
  });
}

cudaError_t cudaMemcpyAsync(void* target, const void* source, size_t bytes, cudaMemcpyKind, cudaStream_t stream) {
  return call([&] {
    Queue& queue = *queue_of(stream);
    for (const void* side : {static_cast<const void*>(target), source}) {
      if (machine().memory.spans(side)) check_device_bytes(side, bytes);
      if (is_pageable(side, bytes) && queue.capture) machine().forbid_during_capture("a pageable copy", &queue);
    }
    std::string staged;  // a pageable source is read before the call returns
    if (is_pageable(source, bytes)) staged.assign(static_cast<const char*>(source), bytes);
    queue.push({"a copy", [=, staged = std::move(staged)](const DeviceMemory&) {
                  std::memmove(target, staged.empty() ? source : staged.data(), bytes);
                }});
  });
}

cudaError_t cudaMemsetAsync(void* target, int value, size_t bytes, cudaStream_t stream) {
  return call([&] {
    check_device_bytes(target, bytes);
    queue_of(stream)->push({"a fill", [=](const DeviceMemory&) {
                              check_device_bytes(target, bytes);  // a graph may outlive its memory
                              std::memset(target, value, bytes);
                            }});
  });
}

// Streams and events

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  return call([&] {
    *stream = new CUstream_st;
    machine().queues[*stream] = std::make_shared<Queue>(Queue{.card = host.card});
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return call([&] {
    Queue& queue = *queue_of(stream);
    machine().drain(queue, queue.end());
    machine().queues.erase(stream);
    delete stream;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return call([&] {
    Queue& queue = *queue_of(stream);
    machine().forbid_during_capture("cudaStreamSynchronize", &queue);
    machine().drain(queue, queue.end());
    queue.throw_failure();
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return call([&] { *event = new CUevent_st{.card = host.card, .timed = (flags & cudaEventDisableTiming) == 0}; });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) { return destroy(event); }

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return call([&] {
    const std::shared_ptr<Queue>& queue = queue_of(stream);
    refuse_unless(event->card == queue->card, cudaErrorInvalidResourceHandle, "the event is on another GPU");
    *event = {queue->card, event->timed, queue, queue->end(), queue->capture.has_value(), queue->milliseconds};
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return call([&] {
    machine().forbid_during_capture("cudaEventSynchronize");
    refuse_unless(!event->captured, cudaErrorCapturedEvent, "the event was recorded while a graph was captured");
    if (!event->queue) return;
    machine().drain(*event->queue, event->position);
    event->queue->throw_failure();
  });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return call([&] {
    for (const CUevent_st* event : {start, end}) {
      refuse_unless(event->timed && event->queue && !event->captured, cudaErrorInvalidResourceHandle,
                    "the event has no time");
      refuse_unless(event->queue->done >= event->position, cudaErrorNotReady, "the event has not been reached");
    }
    *milliseconds = static_cast<float>(end->milliseconds - start->milliseconds);
  });
}

// Graphs

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return call([&] {
    Queue& queue = *queue_of(stream);
    refuse_unless(!queue.capture, cudaErrorIllegalState, "the stream is being captured already");
    queue.capture = Capture{.mode = mode};
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return call([&] {
    *graph = nullptr;
    std::optional<Capture> capture = std::exchange(queue_of(stream)->capture, std::nullopt);
    refuse_unless(capture.has_value(), cudaErrorIllegalState, "the stream is not being captured");
    refuse_unless(capture->violation.empty(), cudaErrorStreamCaptureInvalidated, "{}", capture->violation);
    *graph = new CUgraph_st{std::move(capture->work)};
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return destroy(graph); }

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long) {
  return call([&] { *executable = new CUgraphExec_st{*graph}; });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) { return destroy(executable); }

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return call([&] {
    Queue& queue = *queue_of(stream);
    if (queue.capture) machine().forbid_during_capture("cudaGraphLaunch", &queue);
    for (const Work& work : executable->work) queue.push(work);
    ++counters().graph_launches;
  });
}
