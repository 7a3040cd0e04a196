#include "train/ranks/exchange.h"

#include "base/version.h"

namespace kronika::train {
namespace {

class HostExchange final : public Exchange {
 public:
  explicit HostExchange(World& world) : world_(world) {}

  void sum(const Tensor& values) override {
    if (values.dtype() == DType::fp32) {
      world_.sum(values.span<float>());
    } else {
      world_.sum(values.span<double>(), {});
    }
  }

  void broadcast(const Tensor& values) override { world_.broadcast(values.bytes()); }

 private:
  World& world_;
};

}  // namespace

std::unique_ptr<Exchange> make_exchange(World* world, Stream& stream) {
  if constexpr (kBuiltWithCuda) {
    if (stream.device() == Device::cuda) return make_nccl_exchange(world, stream);
  }
  return std::make_unique<HostExchange>(*world);
}

}  // namespace kronika::train
