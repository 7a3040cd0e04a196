#include "train/masked_lm_task.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "nn/model_folder.h"

namespace kronika::train {
namespace {

enum class Use { masks, dropout };

}  // namespace

MaskedLmTask::MaskedLmTask(const nn::Config& config, std::unique_ptr<TokenSource> source, double mask_rate,
                           std::optional<Path> start)
    : model_(config),
      source_(std::move(source)),
      mask_rate_(mask_rate),
      masker_(source_->masker(mask_rate)),
      start_(std::move(start)),
      frequency_loss_(frequency_loss()) {}

Identity MaskedLmTask::identity() const {
  return {{"data", source_->fingerprint()},
          {"mask_rate", fmt::to_string(mask_rate_)},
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

std::vector<data::MaskedToken> MaskedLmTask::read_masked(Split split, int64_t index, Random random,
                                                         std::vector<int32_t>& ids) const {
  source_->read(split, index, ids);
  return masker_.apply(ids, random.at(Use::masks));
}

void MaskedLmTask::add_sample(Split split, int64_t index, Random random, nn::Batch& batch) const {
  std::vector<int32_t> ids;
  const auto targets = read_masked(split, index, random, ids);
  batch.add(ids, random.at(Use::dropout));
  for (const auto& [position, original] : targets) batch.select(position, original);
}

nn::BatchShape MaskedLmTask::largest_shape(int64_t samples) const {
  const int length = source_->length();
  const int targets = masker_.max_targets(length);
  return nn::BatchShape::holding({samples, samples * length, samples * targets, length, targets});
}

/// The validation loss of a model that ignores context and guesses by the training counts, each raised by one.
std::optional<double> MaskedLmTask::frequency_loss() const {
  const std::span<const int64_t> counts = source_->token_counts();
  const auto total = static_cast<double>(std::accumulate(counts.begin(), counts.end(), std::ssize(counts)));
  double sum = 0;
  double targets = 0;
  std::vector<int32_t> ids;
  for (int64_t index = 0; index < source_->size(Split::validation); ++index) {
    for (const auto& target : read_masked(Split::validation, index, validation_random(index), ids)) {
      sum -= std::log(static_cast<double>(counts[target.original] + 1) / total);
      ++targets;
    }
  }
  return targets > 0 ? std::optional(sum / targets) : std::nullopt;
}

Figures MaskedLmTask::describe_validation(double loss) const {
  return {{"validation_perplexity", std::exp(loss)}, {"validation_loss_by_frequency", frequency_loss_.value_or(NAN)}};
}

void MaskedLmTask::write_model(const Path& folder, std::map<std::string, Tensor> weights) const {
  nn::write_model(folder, config(), nn::MaskedLm::kClassSuffix, std::move(weights));
  source_->save_tokenizer(folder, config().max_length());
}

}  // namespace kronika::train
