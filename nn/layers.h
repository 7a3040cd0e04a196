#pragma once

#include "nn/operations.h"

namespace kronika::nn {

/// NAME.weight and NAME.bias. With several names, their outputs lie side by side.
class Linear {
 public:
  Linear(Parameters& parameters, const std::vector<std::string>& names, int inputs, int outputs_each);

  Unbiased operator()(const Variable& x) const { return {linear(x, weight_), bias_}; }
  Affine affine() const { return {weight_, bias_}; }
  /// Some of the outputs, with their bias.
  Variable outputs(const Variable& x, int64_t first, int64_t count) const {
    return linear(x, weight_.slice_rows(first, count), bias_.slice_rows(first, count));
  }

 private:
  const Parameter& weight_;
  const Parameter& bias_;
};

class LayerNorm {
 public:
  LayerNorm(Parameters& parameters, const std::string& name, int size, double epsilon);

  /// Of dropout(x) + residual.
  Variable operator()(const Variable& residual, Unbiased x, const Dropout& dropout) const {
    return layer_norm(std::move(x), norm(), dropout, residual);
  }
  /// Of x, with dropout afterwards.
  Variable operator()(Variable x, const Dropout& dropout = {}) const {
    return layer_norm({.product = std::move(x)}, norm(), {}, {}, dropout);
  }
  Norm norm() const { return {weight_, shift_, epsilon_}; }

 private:
  const Parameter& weight_;
  const Parameter& shift_;
  float epsilon_;
};

}  // namespace kronika::nn
