#include "tensor/stream.h"

#include <cstring>

#include "base/error.h"
#include "base/version.h"
#include "tensor/cuda_stream.h"

namespace kronika {
namespace {

class CpuEvent final : public Event {
 public:
  void record() override {}
  void wait() override {}
};

class CpuStream final : public Stream {
 public:
  Device device() const override { return Device::cpu; }
  const DeviceInfo& info() const override { return info_; }
  void* native() const override { return nullptr; }
  int64_t free_memory_bytes() const override { return info_.memory_bytes; }
  std::shared_ptr<void> allocate_bytes(int64_t bytes) override { return allocate_host(bytes); }
  std::shared_ptr<void> allocate_staging_bytes(int64_t bytes) override { return allocate_host(bytes); }
  void synchronize() override {}
  std::unique_ptr<Event> make_event() override { return std::make_unique<CpuEvent>(); }
  std::function<void()> record(std::function<void()> work) override { return work; }

 private:
  void copy_bytes(const void* source, void* target, int64_t bytes) override { std::memcpy(target, source, bytes); }
  void zero_bytes(void* target, int64_t bytes) override { std::memset(target, 0, bytes); }

  DeviceInfo info_ = describe_cpu();
};

}  // namespace

std::unique_ptr<Stream> Stream::open(Device device, int index) {
  if (device == Device::cpu) return std::make_unique<CpuStream>();
  const GpuSurvey survey = survey_gpus();
  require(!survey.gpus.empty(), "no GPU can be used: {}", survey.problem);
  require(index < std::ssize(survey.gpus), "GPU {} is needed, but only {} can be seen; check CUDA_VISIBLE_DEVICES",
          index, survey.gpus.size());
  const DeviceInfo& info = survey.gpus[index];
  require(info.compute_capability >= 80,
          "the {} has compute capability {:.1f}, and kronika needs 8.0 or newer (on MetaCentrum, ask for "
          "gpu_cap=compute_80); --device cpu works anywhere",
          info.name, info.compute_capability / 10.0);
  if constexpr (kBuiltWithCuda) return open_cuda_stream(index, info);
  return nullptr;  // without CUDA the survey is empty
}

Tensor Stream::allocate(DType dtype, const Shape& shape) {
  return {allocate_bytes(shape.count() * size_of(dtype)), dtype, shape, device()};
}

Tensor Stream::allocate_staging(DType dtype, const Shape& shape) {
  return {allocate_staging_bytes(shape.count() * size_of(dtype)), dtype, shape, Device::cpu};
}

void Stream::copy(const Tensor& source, const Tensor& target) {
  if (source.dtype() != target.dtype() || source.count() != target.count() || !source.contiguous() ||
      !target.contiguous()) {
    throw Error("cannot copy {} to {}", source.text(), target.text());
  }
  if (source.count() > 0) copy_bytes(source.data(), target.data(), source.size_bytes());
}

void Stream::zero(const Tensor& target) {
  require(target.contiguous(), "only a contiguous tensor can be zeroed");
  if (target.count() > 0) zero_bytes(target.data(), target.size_bytes());
}

Tensor Stream::upload(const Tensor& source) {
  Tensor target = allocate(source.dtype(), source.shape());
  copy(source, target);
  synchronize();
  return target;
}

Tensor Stream::to_host(const Tensor& source) {
  Tensor target = source.device() == Device::cpu ? source : Tensor::host(source.dtype(), source.shape());
  if (target.data() != source.data()) copy(source, target);
  synchronize();
  return target;
}

}  // namespace kronika
