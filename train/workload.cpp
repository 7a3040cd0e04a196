#include "train/workload.h"

#include <numeric>

namespace kronika::train {
namespace {

/// Full-length samples of evenly random tokens, with RoBERTa's five special ones first in the vocabulary.
class SyntheticTokens final : public TokenSource {
 public:
  static constexpr int32_t kBegin = 0;
  static constexpr int32_t kPadding = 1;
  static constexpr int32_t kEnd = 2;
  static constexpr int32_t kMask = 4;
  static constexpr int32_t kFirstOrdinary = 5;

  SyntheticTokens(int vocab_size, int length) : counts_(vocab_size), length_(length) {}

  int64_t size(Split split) const override { return split == Split::train ? 1 << 30 : 0; }
  void read(Split /*split*/, int64_t index, std::vector<int32_t>& ids) const override {
    ids.resize(length_);
    const Random random(index);
    for (int i = 0; i < length_; ++i) {
      ids[i] = kFirstOrdinary + static_cast<int32_t>(random.at(i).below(counts_.size() - kFirstOrdinary));
    }
    ids.front() = kBegin;
    ids.back() = kEnd;
  }
  int length() const override { return length_; }
  std::span<const int64_t> token_counts() const override { return counts_; }
  std::string fingerprint() const override { return "synthetic"; }
  data::Masker masker(const Objective& objective) const override {
    std::vector<int32_t> ordinary(counts_.size() - kFirstOrdinary);
    std::iota(ordinary.begin(), ordinary.end(), kFirstOrdinary);
    return {std::move(ordinary), kMask, objective.mask_rate};
  }
  const data::Tokenizer& tokenizer() const override { throw Error("made-up tokens have no tokenizer"); }

 private:
  std::vector<int64_t> counts_;
  int length_;
};

}  // namespace

void Workload::declare(Options& options) {
  model.declare(options);
  options.add("vocab_size", vocab_size, "Tokens in the vocabulary", {.low = 6});
  options.add("length", length, "Tokens in a sample", {.low = 3, .high = 1 << 16});
  options.add("batch_size", batch_size, "Samples in a step (default: 8 on the CPU, 512 on a GPU)", kBatchSizes);
  options.add("micro_batch_size", micro_batch_size, "Samples at once (default: what suits the device)", kBatchSizes);
}

nn::Config Workload::config() const {
  const nn::Config config = model.resolve(vocab_size, SyntheticTokens::kPadding, length);
  require<UsageError>(length <= config.max_length(), "the model takes {} tokens at most", config.max_length());
  return config;
}

Recipe Workload::recipe(Device device, int64_t steps) const {
  return {.batch_size = batch_size.value_or(device == Device::cpu ? 8 : 512), .steps = steps};
}

MaskedLmTask Workload::task() const {
  return {config(), std::make_unique<SyntheticTokens>(vocab_size, length), Objective()};
}

}  // namespace kronika::train
