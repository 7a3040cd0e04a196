#include "train/trainer.h"

#include <cmath>
#include <set>

#include "nn/model_folder.h"
#include "tests/support/scratch.h"
#include "tests/train/fixed_task.h"
#include "train/run/checkpoint_folder.h"

namespace kronika::testing {
namespace {

/// Spoils the gradient of some training steps, counted from 1.
class SpoiltTask : public FixedTask {
 public:
  explicit SpoiltTask(std::set<int> steps)
      : FixedTask(small_config(0.1), random_samples({9, 20}, 101)), spoilt_(std::move(steps)) {}

  train::Losses losses(nn::Pass& pass, const nn::Inputs& inputs, float sample_weight) const override {
    // The first pass only measures memory.
    if (pass.training() && spoilt_.contains(passes_++)) gradients_->gradient.span<float>()[70] = INFINITY;
    return FixedTask::losses(pass, inputs, sample_weight);
  }

  train::Outcome train(const Path& folder) {
    gradients_ = &parameters().flat();
    train::TrainSettings settings{.output = folder,
                                  .recipe = {.batch_size = 2, .steps = 12},
                                  .evaluate_every = 100,
                                  .checkpoint_every = 1,
                                  .ranks = {.hardware = {Device::cpu, DType::fp32, 1}, .ranks = 1}};
    return train::train(*this, settings, Options());
  }

 private:
  std::set<int> spoilt_;
  const nn::Parameter* gradients_ = nullptr;
  mutable int passes_ = 0;
};

}  // namespace

TEST(Trainer, AnInfiniteGradientSkipsItsStepAndIsLogged) {
  const Scratch scratch;
  SpoiltTask task({3, 4, 5, 6, 9});
  ASSERT_EQ(task.train(scratch.path()), train::Outcome::finished);
  const train::RunState state = train::CheckpointFolder(scratch / "checkpoints").newest(false)->state;
  EXPECT_EQ(state.steps, 12);
  EXPECT_EQ(state.updates, 7);
  EXPECT_THAT(read_file(scratch / "metrics.jsonl"),
              ::testing::ContainsRegex("\"step\": 9,[^\n]*\"gradient_norm\": null[^\n]*\"skipped\": 1"));
  EXPECT_NO_THROW(nn::read_weights(scratch / "model", task.config(), task.parameters()));
}

TEST(Trainer, RepeatedInfiniteGradientsEndTheRunAndKeepTheLastSoundState) {
  const Scratch scratch;
  EXPECT_ERROR(SpoiltTask({4, 5, 6, 7, 8}).train(scratch.path()), "not finite in 5 steps in a row");
  EXPECT_EQ(train::CheckpointFolder(scratch / "checkpoints").steps(), (std::vector<int64_t>{2, 3}));
  EXPECT_FALSE(std::filesystem::exists(scratch / "model"));
  EXPECT_EQ(SpoiltTask({}).train(scratch.path()), train::Outcome::finished);
}

TEST(Schedule, RisesFromZeroAndFallsAsTransformersDo) {
  const optim::Schedule cosine{.peak = 2, .decay = optim::Decay::cosine, .warmup_share = 0.04, .total_steps = 105};
  EXPECT_EQ(cosine.learning_rate(0), 0);
  EXPECT_DOUBLE_EQ(cosine.learning_rate(2), 0.8);  // the warm-up is 5 steps, rounded up
  EXPECT_DOUBLE_EQ(cosine.learning_rate(5), 2);
  EXPECT_DOUBLE_EQ(cosine.learning_rate(55), 1);
  EXPECT_DOUBLE_EQ((optim::Schedule{2, optim::Decay::linear, 0.04, 105}.learning_rate(80)), 0.5);
  EXPECT_DOUBLE_EQ((optim::Schedule{2, optim::Decay::constant, 0, 105}.learning_rate(104)), 2);
}

}  // namespace kronika::testing
