#pragma once

#include <optional>

#include "nn/config.h"
#include "nn/parameters.h"

/// Hugging Face model folders: config.json and model.safetensors.
namespace kronika::nn {

Config read_model_config(const Path& folder);

/// Throws if a tokenizer of `token_count` ids has more than the model has embeddings.
void check_vocabulary(const Path& folder, const Config& config, int token_count);

/// A folder's weights as views of its files, by their names in the model. Every error names the file and the weight.
class StoredWeights {
 public:
  StoredWeights(const Path& folder, const Config& config);

  const std::string& file() const { return file_; }
  bool contains(const std::string& name) const;
  /// Of any floating-point type and alignment.
  const Tensor& at(const std::string& name, const Shape& shape) const;
  /// Into a host tensor of fp32.
  void read(const std::string& name, const Tensor& target) const;
  void require_finite(const std::string& name, bool finite) const;

 private:
  std::string file_;
  std::map<std::string, Tensor> tensors_;
  std::map<std::string, std::string> skipped_;
};

/// The folder's weights as a flat host buffer. A missing weight of the encoder is an error; so is one of the head,
/// unless `new_head` is there to draw it from. Weights that the model does not have, such as a pooler, are left out.
Tensor read_weights(const Path& folder, const Config& config, const Parameters& parameters,
                    std::optional<Random> new_head = std::nullopt);

/// A checksum of the weights' file.
std::string weights_fingerprint(const Path& folder);

/// Writes into an existing folder. `weights` are host tensors by name, and must be finite.
void write_model(const Path& folder, const Config& config, std::string_view class_suffix,
                 std::map<std::string, Tensor> weights);

}  // namespace kronika::nn
