#pragma once

#include "nn/hardware.h"
#include "nn/model_folder.h"

namespace kronika::nn {

/// Gives a model the weights of a folder for inference alone, and reads no more of them than it must. On the CPU the
/// layers' matrices go straight from the file into their packed form. The word embeddings, which are most of a
/// multilingual model, stay in the file until `fetch` asks for them, so their rows are not in the order of the ids and
/// no head may be tied to them.
class FrozenWeights {
 public:
  /// Allocates `parameters`, which are valid while this lives. So must `context` be.
  FrozenWeights(const Path& folder, const Config& config, Parameters& parameters, const kernels::Context& context,
                const Hardware& hardware);
  FrozenWeights(const FrozenWeights&) = delete;
  FrozenWeights& operator=(const FrozenWeights&) = delete;

  /// Replaces token ids by their rows in the model's embeddings.
  void fetch(std::span<int32_t> ids);

 private:
  void load(const Declaration& declaration, const Parameter& parameter) const;
  void upload(const Tensor& source, const Tensor& target) const;

  const kernels::Context& context_;
  StoredWeights stored_;
  std::vector<kernels::PackedFactor> packed_;
  std::string words_name_;
  Tensor stored_words_;
  Tensor words_;
  std::vector<int32_t> rows_;  // by id; -1 until it is fetched
  int32_t fetched_count_ = 0;
};

}  // namespace kronika::nn
