#include <nccl.h>

#include "base/error.h"
#include "base/shared_library.h"
#include "train/ranks/exchange.h"

namespace kronika::train {
namespace {

class NcclExchange final : public Exchange {
 public:
  NcclExchange(World* world, Stream& stream) : stream_(static_cast<cudaStream_t>(stream.native())) {
    const int rank = world != nullptr ? world->rank : 0;
    ncclUniqueId id{};
    if (rank == 0) check(KRONIKA_SYMBOL(library_, ncclGetUniqueId)(&id));
    if (world != nullptr) world->broadcast(std::as_writable_bytes(std::span(&id, 1)));
    check(KRONIKA_SYMBOL(library_, ncclCommInitRank)(&communicator_, world != nullptr ? world->size : 1, id, rank));
  }

  /// Aborting frees the same as destroying does, and does not wait for a rank that is gone.
  ~NcclExchange() override { abort_(communicator_); }
  NcclExchange(const NcclExchange&) = delete;
  NcclExchange& operator=(const NcclExchange&) = delete;

  void sum(const Tensor& values) override {
    const ncclDataType_t type = values.dtype() == DType::fp32 ? ncclFloat32 : ncclFloat64;
    check(all_reduce_(values.data(), values.data(), values.count(), type, ncclSum, communicator_, stream_));
  }

  void broadcast(const Tensor& values) override {
    check(broadcast_(values.data(), values.data(), values.size_bytes(), ncclUint8, 0, communicator_, stream_));
  }

 private:
  void check(ncclResult_t result) const {
    if (result == ncclSuccess) return;
    throw Error("NCCL failed: {}: {}; NCCL_DEBUG=WARN tells more", KRONIKA_SYMBOL(library_, ncclGetErrorString)(result),
                KRONIKA_SYMBOL(library_, ncclGetLastError)(communicator_));
  }

  SharedLibrary library_{"libnccl.so.2", "several GPUs need NCCL: add its folder to LD_LIBRARY_PATH, or use --ranks 1"};
  decltype(&ncclAllReduce) all_reduce_ = KRONIKA_SYMBOL(library_, ncclAllReduce);
  decltype(&ncclBroadcast) broadcast_ = KRONIKA_SYMBOL(library_, ncclBroadcast);
  decltype(&ncclCommAbort) abort_ = KRONIKA_SYMBOL(library_, ncclCommAbort);
  cudaStream_t stream_;
  ncclComm_t communicator_ = nullptr;
};

}  // namespace

std::unique_ptr<Exchange> make_nccl_exchange(World* world, Stream& stream) {
  return std::make_unique<NcclExchange>(world, stream);
}

}  // namespace kronika::train
