#include "kernels/limits.h"

#include <thread>

#include "base/random.h"
#include "kernels/elementwise.h"
#include "kernels/matmul.h"
#include "kernels/timer.h"

namespace kronika::kernels {
namespace {

double best_seconds(const Timer& timer, const std::function<void()>& work) {
  double seconds = timer.seconds(work);
  for (int repeat = 0; repeat < 4; ++repeat) seconds = std::min(seconds, timer.seconds(work));
  return seconds;
}

/// Real values matter, since a device that multiplies zeros draws less power and keeps a higher clock.
Tensor random_square(const Context& context, DType precision, int64_t side) {
  const Tensor values = Tensor::host(DType::fp32, {side, side});
  Random(side).fill_normal(values.span<float>(), 1);
  Tensor wide = context.stream().upload(values);
  if (precision == DType::fp32) return wide;
  Tensor narrow = context.stream().allocate(precision, values.shape());
  context.run(Narrow{.source = wide, .target = narrow});
  context.stream().synchronize();
  return narrow;
}

}  // namespace

double measure_copy_rate(Stream& stream, int threads) {
  // A GPU's copies grow until their launch does not count. The CPU's must be larger than its caches from the start.
  const bool on_gpu = stream.device() == Device::cuda;
  const int parts = on_gpu ? 1 : threads;
  const Timer timer(stream);
  for (int64_t floats = on_gpu ? 1 << 20 : 64 << 20;; floats *= 2) {
    const Tensor source = stream.allocate(DType::fp32, {parts, floats / parts});
    const Tensor target = stream.allocate(DType::fp32, source.shape());
    stream.zero(source);
    const double seconds = best_seconds(timer, [&] {
      if (on_gpu) return stream.copy(source, target);
      std::vector<std::jthread> copiers;
      copiers.reserve(parts);
      for (int part = 0; part < parts; ++part) {
        copiers.emplace_back([&, part] { stream.copy(source.slice_rows(part, 1), target.slice_rows(part, 1)); });
      }
    });
    if (seconds > 5e-4) return 2 * static_cast<double>(source.size_bytes()) / seconds;
  }
}

double measure_product_rate(const Context& context, DType precision) {
  constexpr int64_t kLargestSide = 8192;
  constexpr double kLongEnoughSeconds = 5e-3;
  const Timer timer(context.stream());
  for (int64_t side = context.device() == Device::cuda ? 128 : 1024;; side *= 2) {
    const Tensor factor = random_square(context, precision, side);
    const Matmul product{.a = factor,
                         .b = factor,
                         .transpose_b = true,
                         .c = context.stream().allocate(precision, factor.shape()),
                         .allow_fixed_point = true};
    const double seconds = best_seconds(timer, [&] { context.run(product); });
    if (seconds > kLongEnoughSeconds || side == kLargestSide) return work_of(product).flops / seconds;
  }
}

}  // namespace kronika::kernels
