#include "nn/fill_mask.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/tokenizer/tokenizer.h"
#include "nn/masked_lm.h"
#include "nn/model_folder.h"

namespace kronika::nn {
namespace {

std::vector<Candidate> likeliest(std::span<const float> logits, int count, const data::Tokenizer& tokenizer) {
  const double top = std::ranges::max(logits);
  double total = 0;
  for (const float logit : logits) total += std::exp(logit - top);

  std::vector<int32_t> ids(tokenizer.size());
  std::iota(ids.begin(), ids.end(), 0);
  std::ranges::stable_sort(ids, std::greater(), [&](int32_t id) { return logits[id]; });
  ids.resize(std::min<size_t>(count, ids.size()));
  std::vector<Candidate> candidates;
  candidates.reserve(ids.size());
  for (const int32_t id : ids)
    candidates.push_back({id, tokenizer.decode({&id, 1}), std::exp(logits[id] - top) / total});
  return candidates;
}

}  // namespace

std::vector<std::vector<Candidate>> fill_mask(const Path& folder, std::string_view text, int count,
                                              const HardwareRequest& request) {
  const Config config = read_model_config(folder);
  const auto tokenizer = data::Tokenizer::load(folder);
  check_vocabulary(folder, config, tokenizer.size());
  const data::SpecialTokens& special = tokenizer.special();
  std::vector<int32_t> ids = tokenizer.encode(text);
  ids.insert(ids.begin(), special.begin);
  ids.push_back(special.end);
  const int64_t masks = std::ranges::count(ids, special.mask);
  require<UsageError>(masks > 0, "the text has no {} to fill", tokenizer.decode({&special.mask, 1}));
  require(std::ssize(ids) <= config.max_length(), "the text has {} tokens, and the model takes {} at most", ids.size(),
          config.max_length());

  Batch batch(config.first_position());
  batch.add(ids, Random(0));
  for (int position = 0; position < std::ssize(ids); ++position) {
    if (ids[position] == special.mask) batch.select(position);
  }

  const Hardware hardware = request.resolve(config);
  const kernels::Context context(hardware.device, hardware.threads);
  MaskedLm model(config);
  const Tensor weights = read_weights(folder, config, model.parameters());
  model.parameters().allocate(context, hardware.precision, false);
  model.parameters().assign(context, weights);

  Arena arena(context.stream());
  Pass pass(context, arena, hardware.precision, Mode::inference);
  const Inputs inputs = batch.upload(context.stream());
  const Tensor logits = context.stream().to_host(model.logits(pass, inputs));
  std::vector<std::vector<Candidate>> result;
  result.reserve(masks);
  for (int64_t row = 0; row < masks; ++row) {
    result.push_back(likeliest(logits.slice_rows(row, 1).span<float>().first(config.vocab_size), count, tokenizer));
  }
  return result;
}

}  // namespace kronika::nn
