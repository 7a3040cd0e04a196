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

void AdamW::update(int64_t update, double learning_rate, const Tensor& target_count, const Tensor& squared_norm) const {
  const nn::Parameter& flat = parameters_.flat();
  context_.run(kernels::Sum{.values = flat.gradient, .squares = true, .total = squared_norm});
  context_.run(kernels::AdamW{.weights = flat.master,
                              .gradients = flat.gradient,
                              .first_moments = first_moments_,
                              .second_moments = second_moments_,
                              .working_weights = parameters_.precision() == DType::fp32 ? Tensor() : flat.working,
                              .decayed_count = parameters_.decayed_count(),
                              .squared_norm = squared_norm,
                              .target_count = target_count,
                              .update = update,
                              .learning_rate = learning_rate,
                              .beta1 = settings_.beta1,
                              .beta2 = settings_.beta2,
                              .epsilon = settings_.epsilon,
                              .weight_decay = settings_.weight_decay,
                              .max_norm = settings_.max_gradient_norm > 0 ? settings_.max_gradient_norm : INFINITY});
}

}  // namespace kronika::optim
