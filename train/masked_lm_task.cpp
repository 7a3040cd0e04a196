#include "train/masked_lm_task.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "data/tokenizer/tokenizer.h"
#include "nn/model_folder.h"
#include "train/stepper.h"

namespace kronika::train {
namespace {

enum class Use { masks, dropout, other_sample, pair };

}  // namespace

MaskedLmTask::MaskedLmTask(const nn::Config& config, std::unique_ptr<TokenSource> source, const Objective& objective,
                           std::optional<Path> start)
    : model_(config, objective.next_sentence),
      source_(std::move(source)),
      objective_(objective),
      masker_(source_->masker(objective)),
      start_(std::move(start)) {
  if (objective.next_sentence) {
    require(source_->size(Split::train) > 1, "next-sentence prediction needs at least two training samples");
    pairs_.emplace(source_->tokenizer(), source_->length());
  }
  frequency_loss_ = frequency_loss();
}

Identity MaskedLmTask::identity() const {
  return {{"data", source_->fingerprint()},
          {"mask_rate", fmt::to_string(objective_.mask_rate)},
          {"whole_word_masking", fmt::to_string(objective_.whole_word_masking)},
          {"next_sentence", fmt::to_string(objective_.next_sentence)},
          {"from", start_ ? nn::weights_fingerprint(*start_) : "none"}};
}

Tensor MaskedLmTask::first_weights(Random random) const {
  if (start_) return nn::read_weights(*start_, config(), model_.parameters(), random);
  return model_.parameters().first_values(random, static_cast<float>(config().initial_deviation),
                                          [](const std::string&) { return true; });
}

int64_t MaskedLmTask::sample_count(Split split) const {
  return split == Split::validation && !frequency_loss_ ? 0 : source_->size(split);
}

data::SegmentPair MaskedLmTask::read(Split split, int64_t index, Random random) const {
  std::vector<int32_t> ids;
  source_->read(split, index, ids);
  if (!pairs_) return {.ids = std::move(ids)};
  const Split pool = source_->size(split) > 1 ? split : Split::train;
  const int64_t size = source_->size(pool);
  std::vector<int32_t> other;
  source_->read(pool, (index + 1 + static_cast<int64_t>(random.at(Use::other_sample).below(size - 1))) % size, other);
  return pairs_->make(ids, other, random.at(Use::pair));
}

void MaskedLmTask::add_sample(Split split, int64_t index, Random random, nn::Batch& batch) const {
  data::SegmentPair sample = read(split, index, random);
  const auto targets = masker_.apply(sample.ids, random.at(Use::masks));
  batch.add(sample.ids, random.at(Use::dropout));
  if (pairs_) {
    batch.make_pair(sample.second_start, sample.is_random ? 1 : 0);
    batch.select(0);
  }
  for (const auto& [position, original] : targets) batch.select(position, original);
}

nn::BatchShape MaskedLmTask::largest_shape(int64_t samples) const {
  const int length = source_->length();
  const int targets = masker_.max_targets(length) + (pairs_ ? 1 : 0);
  return nn::BatchShape::holding({samples, samples * length, samples * targets, length, targets});
}

/// The validation loss of a model that ignores context and guesses by the training counts, each raised by one.
std::optional<double> MaskedLmTask::frequency_loss() const {
  const std::span<const int64_t> counts = source_->token_counts();
  const auto total = static_cast<double>(std::accumulate(counts.begin(), counts.end(), std::ssize(counts)));
  double sum = 0;
  double targets = 0;
  for (int64_t index = 0; index < source_->size(Split::validation); ++index) {
    const Random random = validation_random(index);
    std::vector<int32_t> ids = read(Split::validation, index, random).ids;
    for (const auto& target : masker_.apply(ids, random.at(Use::masks))) {
      sum -= std::log(static_cast<double>(counts[target.original] + 1) / total);
      ++targets;
    }
  }
  return targets > 0 ? std::optional(sum / targets) : std::nullopt;
}

std::optional<Evaluation> MaskedLmTask::evaluate(Stepper& stepper, Ranks& ranks, const StepHooks& hooks) {
  std::optional<Evaluation> evaluation = Task::evaluate(stepper, ranks, hooks);
  if (!evaluation) return evaluation;
  evaluation->figures["validation_perplexity"] = std::exp(evaluation->loss - stepper.sample_loss());
  evaluation->figures["validation_loss_by_frequency"] = frequency_loss_.value_or(NAN);
  if (pairs_) evaluation->figures["validation_next_sentence_loss"] = stepper.sample_loss();
  return evaluation;
}

void MaskedLmTask::write_model(const Path& folder, std::map<std::string, Tensor> weights) const {
  nn::write_model(folder, config(), model_.class_suffix(), std::move(weights));
  source_->tokenizer().save(folder, config().max_length());
}

}  // namespace kronika::train
