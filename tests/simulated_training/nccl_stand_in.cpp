// The few NCCL calls that the program makes, between simulated GPUs of one machine, through a file that all ranks map.
// KRONIKA_SIMULATED_NCCL makes the all-reduce fail as broken peer-to-peer transfers do: "hang" or "wrong".

#include <dlfcn.h>
#include <fcntl.h>
#include <nccl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <string_view>
#include <vector>

namespace {

constexpr size_t kSlotBytes = 4 << 20;
constexpr int kMaxRanks = 4;

struct Board {
  std::atomic<int64_t> arrivals;
  alignas(8) char slots[kMaxRanks][kSlotBytes];
};

bool fails_by(std::string_view way) {
  const char* setting = std::getenv("KRONIKA_SIMULATED_NCCL");
  return setting != nullptr && setting == way;
}

/// With the simulator's runtime, which the program exports.
void copy(void* target, const void* source, size_t bytes, cudaStream_t stream) {
  reinterpret_cast<decltype(&cudaMemcpyAsync)>(dlsym(RTLD_DEFAULT, "cudaMemcpyAsync"))(target, source, bytes,
                                                                                       cudaMemcpyDefault, stream);
  reinterpret_cast<decltype(&cudaStreamSynchronize)>(dlsym(RTLD_DEFAULT, "cudaStreamSynchronize"))(stream);
}

}  // namespace

struct ncclComm {
  Board* board;
  int rank;
  int size;
  int64_t meetings = 0;

  void meet() {
    ++board->arrivals;
    for (++meetings; board->arrivals < meetings * size;) usleep(50);
  }

  /// `combine` folds each rank's values into the result, which starts as zeros.
  template <class Element>
  ncclResult_t exchange(const void* send, void* receive, size_t count, cudaStream_t stream,
                        const std::function<Element(Element, Element, int)>& combine) {
    for (size_t first = 0; first < count; first += kSlotBytes / sizeof(Element)) {
      std::vector<Element> result(std::min(count - first, kSlotBytes / sizeof(Element)));
      const size_t bytes = result.size() * sizeof(Element);
      copy(board->slots[rank], static_cast<const Element*>(send) + first, bytes, stream);
      meet();
      for (int other = 0; other < size; ++other) {
        const auto* values = reinterpret_cast<const Element*>(board->slots[other]);
        for (size_t i = 0; i < result.size(); ++i) result[i] = combine(result[i], values[i], other);
      }
      meet();
      copy(static_cast<Element*>(receive) + first, result.data(), bytes, stream);
    }
    return ncclSuccess;
  }
};

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  std::snprintf(id->internal, sizeof id->internal, "/proc/%d/fd/%d", getpid(), memfd_create("board", 0));
  return truncate(id->internal, sizeof(Board)) == 0 ? ncclSuccess : ncclSystemError;
}

ncclResult_t ncclCommInitRank(ncclComm_t* communicator, int size, ncclUniqueId id, int rank) {
  void* board = mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, open(id.internal, O_RDWR), 0);
  if (board == MAP_FAILED || size > kMaxRanks) return ncclInvalidArgument;
  *communicator = new ncclComm{static_cast<Board*>(board), rank, size};
  (*communicator)->meet();
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* send, void* receive, size_t count, ncclDataType_t type, ncclRedOp_t operation,
                           ncclComm_t communicator, cudaStream_t stream) {
  while (fails_by("hang")) pause();
  if (fails_by("wrong")) --count;
  const auto add = [](auto sum, auto value, int) { return sum + value; };
  if (operation != ncclSum || (type != ncclFloat32 && type != ncclFloat64)) return ncclInvalidArgument;
  return type == ncclFloat32 ? communicator->exchange<float>(send, receive, count, stream, add)
                             : communicator->exchange<double>(send, receive, count, stream, add);
}

ncclResult_t ncclBroadcast(const void* send, void* receive, size_t count, ncclDataType_t type, int root,
                           ncclComm_t communicator, cudaStream_t stream) {
  if (type != ncclUint8) return ncclInvalidArgument;
  return communicator->exchange<char>(send, receive, count, stream,
                                      [root](char kept, char value, int rank) { return rank == root ? value : kept; });
}

ncclResult_t ncclCommAbort(ncclComm_t communicator) {
  delete communicator;
  return ncclSuccess;
}

const char* ncclGetErrorString(ncclResult_t /*result*/) { return "refused by the stand-in"; }
const char* ncclGetLastError(ncclComm_t /*communicator*/) { return ""; }
