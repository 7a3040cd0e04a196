#include "train/projection.h"

#include "base/arithmetic.h"
#include "kernels/adamw.h"
#include "kernels/sum.h"
#include "train/memory_plan.h"

namespace kronika::train {
namespace {

void add_projected(const ProjectionSettings& settings, const kernels::Work& work, int64_t calls, Profile& profile) {
  if (!work.parts.empty() && (settings.unfused || work.variants == 1)) {
    for (const kernels::Work& part : work.parts) add_projected(settings, part, calls, profile);
    return;
  }
  kernels::Limits limits = profile.limits;
  if (work.name.starts_with("Attention")) limits.flops_per_second = settings.attention_rate * 1e12;
  profile.add(work, limits.least_seconds(work.bytes, work.flops), calls);
}

}  // namespace

void ProjectionSettings::declare(Options& options) {
  constexpr Bounds kRates{.low = 1e-3, .high = 1e6};
  workload.declare(options);
  options.add("ranks", ranks, "GPUs", {.low = 1, .high = 1024});
  options.add("tokens", tokens, "Tokens in the whole run", {.low = 1, .high = 1e18});
  options.add("copy_rate", copy_rate, "GB/s that a GPU's kernels read and write", kRates);
  options.add("product_rate", product_rate, "TFLOP/s of its products", kRates);
  options.add("attention_rate", attention_rate, "TFLOP/s of its attention", kRates);
  options.add("exchange_rate", exchange_rate, "GB/s of the all-reduce, as training logs it", kRates);
  options.add("unfused", unfused, "As if no fused kernel were chosen");
}

Projection project(const ProjectionSettings& settings) {
  const Workload& workload = settings.workload;
  const nn::Hardware hardware = nn::HardwareRequest{.device = Device::cuda, .threads = 1}.resolve(workload.config());
  const int64_t batch_size = workload.recipe(hardware.device, 1).batch_size;
  const int64_t share = ceil_div(batch_size, settings.ranks);
  MaskedLmTask task = workload.task();
  const int64_t micro_batches =
      ceil_div(share, workload.micro_batch_size.value_or(preferred_micro_batch_size(task, hardware)));
  const int64_t micro_batch_size = ceil_div(share, micro_batches);

  // The parameters only lend their shapes.
  const kernels::Context context(Device::cpu, 1);
  task.parameters().allocate(context, hardware.precision, true);
  const nn::Parameter& flat = task.parameters().flat();
  Arena arena(hardware.device);
  Profile profile{.limits = {settings.copy_rate * 1e9, settings.product_rate * 1e12}};
  for (const kernels::Work& work : rehearse(task, context, arena, hardware.precision, micro_batch_size)) {
    add_projected(settings, work, micro_batches, profile);
  }
  add_projected(settings, work_of(kernels::Sum{.values = flat.gradient}), 1, profile);
  add_projected(settings, work_of(kernels::AdamW{.weights = flat.master, .working_weights = flat.working}), 1, profile);
  profile.sort();

  double seconds = settings.ranks > 1 ? kernels::bytes_of({flat.gradient}) / (settings.exchange_rate * 1e9) : 0;
  for (const Cost& cost : profile.costs) seconds += cost.seconds;
  profile.step_seconds = seconds;
  return {.setup = {task.config(), workload.length, batch_size, micro_batch_size, hardware,
                    "none: a projection from the rates", settings.ranks},
          .profile = std::move(profile),
          .tokens_per_second = static_cast<double>(batch_size * workload.length) / seconds};
}

}  // namespace kronika::train
