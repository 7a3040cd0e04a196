#include "optim/adamw.h"

#include <cmath>

#include "kernels/adamw.h"
#include "kernels/sum.h"

namespace kronika::optim {

AdamW::AdamW(const kernels::Context& context, const nn::Parameters& parameters, const AdamWSettings& settings)
    : context_(context), parameters_(parameters), settings_(settings) {
  for (Tensor* moments : {&first_moments_, &second_moments_}) {
    *moments = context.stream().allocate(DType::fp32, {parameters.flat_count()});
    context.stream().zero(*moments);
  }
}

void AdamW::update(const Update& update, const Tensor& target_count, const Tensor& squared_norm) const {
  const nn::Parameter& flat = parameters_.flat();
  context_.run(kernels::Sum{.values = flat.gradient, .squares = true, .total = squared_norm});
  for (const nn::Parameters::Group& group : parameters_.groups()) {
    if (update.frozen() && !group.is_head) continue;
    const auto part = [&group](const Tensor& whole) { return whole.slice_rows(group.first, group.count); };
    context_.run(
        kernels::AdamW{.weights = part(flat.master),
                       .gradients = part(flat.gradient),
                       .first_moments = part(first_moments_),
                       .second_moments = part(second_moments_),
                       .working_weights = parameters_.precision() == DType::fp32 ? Tensor() : part(flat.working),
                       .decayed_count = group.decayed_count,
                       .squared_norm = squared_norm,
                       .target_count = target_count,
                       .update = update.number - (group.is_head ? 0 : update.frozen_updates),
                       .learning_rate = update.learning_rate * (group.is_head ? update.head_rate_factor : 1),
                       .beta1 = settings_.beta1,
                       .beta2 = settings_.beta2,
                       .epsilon = settings_.epsilon,
                       .weight_decay = settings_.weight_decay,
                       .max_norm = settings_.max_gradient_norm > 0 ? settings_.max_gradient_norm : INFINITY});
  }
}

}  // namespace kronika::optim
