#include "train/memory_plan.h"

#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "base/units.h"

namespace kronika::train {
namespace {

std::string bytes_text(int64_t bytes) { return format_bytes(static_cast<double>(bytes)); }

/// Leaves room for the driver, the libraries and their workspaces.
int64_t usable_bytes(const Ranks& ranks) {
  const int64_t total = ranks.memory_bytes();
  return total - std::min<int64_t>(total / 4, 3'000'000'000);
}

int64_t activation_bytes(const Task& task, const Ranks& ranks, int64_t samples) {
  Arena arena(ranks.hardware().device);
  rehearse(task, ranks.context(), arena, ranks.hardware().precision, samples);
  return arena.peak_bytes() + arena.peak_bytes() / 16;  // smaller batches leave other gaps
}

/// A GPU wants enough rows to fill it many times over. The CPU wants few enough to stay near its caches, and to end a
/// micro-batch within seconds, since a stop is noticed only then.
int64_t preferred_tokens(const nn::Hardware& hardware, const nn::Config& config, int64_t parameter_count) {
  if (hardware.device == Device::cuda) return config.hidden_size <= 256 ? 131'072 : 65'536;
  constexpr int64_t kOperationsPerThread = 350'000'000'000;
  return hardware.threads * std::min<int64_t>(1024, kOperationsPerThread / (6 * parameter_count));
}

/// Returns the size of the weights, gradients and moments.
int64_t allocate_parameters(nn::Parameters& parameters, const Ranks& ranks) {
  const int64_t bytes = parameters.flat_count() * (ranks.hardware().precision == DType::fp32 ? 16 : 18);
  require(bytes < usable_bytes(ranks), "the model's weights, gradients and moments take {}, and {} of memory is usable",
          bytes_text(bytes), bytes_text(usable_bytes(ranks)));
  parameters.allocate(ranks.context(), ranks.hardware().precision, true);
  return bytes;
}

}  // namespace

int64_t preferred_micro_batch_size(Task& task, const nn::Hardware& hardware) {
  const int64_t samples = preferred_tokens(hardware, task.config(), task.parameters().count()) / task.typical_length();
  return static_cast<int64_t>(std::bit_floor<uint64_t>(std::max<int64_t>(samples, 1)));
}

std::vector<kernels::Work> rehearse(const Task& task, const kernels::Context& context, Arena& arena, DType precision,
                                    int64_t samples) {
  const nn::BatchShape shape = task.largest_shape(samples);
  const nn::Inputs inputs(arena.allocate(DType::int32, {nn::Inputs::buffer_count(shape)}), shape);
  nn::Pass pass(context, arena, precision, nn::Mode::training);
  std::vector<kernels::Work> works;
  pass.list_work_in(works);
  const auto losses = task.losses(pass, inputs, 1);
  pass.backward();
  return works;
}

MemoryPlan allocate_and_plan(Task& task, const Ranks& ranks, int64_t batch_size,
                             std::optional<int64_t> micro_batch_size) {
  const int64_t length = task.largest_shape(1).max_length;
  const int64_t preferred = preferred_micro_batch_size(task, ranks.hardware());
  const int64_t share = ceil_div(batch_size, ranks.count());
  constexpr int64_t kMaxRows = 1 << 30;
  MemoryPlan plan{.micro_batch_size = std::min({micro_batch_size.value_or(preferred), share, kMaxRows / length}),
                  .state_bytes = allocate_parameters(task.parameters(), ranks)};
  for (;; plan.micro_batch_size = ceil_div(plan.micro_batch_size, 2)) {
    plan.activation_bytes = activation_bytes(task, ranks, plan.micro_batch_size);
    const int64_t needed = plan.state_bytes + plan.activation_bytes;
    if (needed <= usable_bytes(ranks)) return plan;
    require(!micro_batch_size && plan.micro_batch_size > 1,
            "a micro-batch of {} needs {}, and {} of memory is usable{}", plan.micro_batch_size, bytes_text(needed),
            bytes_text(usable_bytes(ranks)),
            plan.micro_batch_size > 1 ? "; leave --micro-batch-size out to get one that fits" : "");
  }
}

}  // namespace kronika::train
