#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "nn/word_classifier.h"

namespace kronika::nn {

// Along a random direction in each parameter in turn, with dropout on.
TEST(Heads, EveryGradientIsTheSlopeOfTheLoss) {
  const kernels::Context context(Device::cpu, 1);
  Config config = Config::roberta(1, 16);
  config.vocab_size = 20;
  for (const HeadConfig head : {HeadConfig{Head::softmax, 5}, {Head::crf, 5}, {Head::span, 5, 3}}) {
    WordClassifier model(config, head);
    model.parameters().allocate(context, DType::fp32, true);
    const Parameter& flat = model.parameters().flat();
    const auto weights = model.parameters().by_name(flat.master);
    for (int i = 0; const auto& [name, weight] : weights) Random(i++).fill_normal(weight.span<float>(), 0.3F);

    Batch batch(config.first_position());
    for (const std::vector<int32_t>& ids : {std::vector{0, 7, 8, 9, 10, 2}, {0, 11, 2}}) {
      batch.add(ids, Random(ids.size()));
      for (int position = 1; position + 1 < std::ssize(ids); ++position) {
        const int32_t label = ids[position] % 5;
        head.kind == Head::span ? batch.select(position, std::array{label, 0, position == 2 ? 3 : -1})
                                : batch.select(position, label);
      }
    }
    const Inputs inputs = batch.upload(context.stream());
    Arena arena(context.stream());
    const auto loss = [&] {
      context.stream().zero(flat.gradient);
      Pass pass(context, arena, DType::fp32, Mode::training);
      const Tensor losses = model.losses(pass, inputs);
      pass.backward();
      return std::accumulate(losses.data<float>(), losses.data<float>() + losses.count(), 0.0);
    };

    for (const auto& [name, gradient] : model.parameters().by_name(flat.gradient)) {
      std::vector<float> direction(gradient.count());
      Random(99).fill_normal(direction, 1e-3F);
      const auto loss_after = [&](float distance) {
        for (size_t i = 0; float& weight : weights.at(name).span<float>()) weight += distance * direction[i++];
        return loss();
      };
      const double ahead = loss_after(1);
      const double change = (ahead - loss_after(-2)) / 2;
      loss_after(1);
      const double predicted = std::inner_product(direction.begin(), direction.end(), gradient.data<float>(), 0.0);
      EXPECT_NEAR(predicted, change, 0.005 * std::abs(change) + 1e-6 * ahead) << name_of(head.kind) << ' ' << name;
    }
  }
}

}  // namespace kronika::nn
