#pragma once

#include "kernels/attention.h"
#include "nn/autograd.h"
#include "nn/batch.h"
#include "nn/parameters.h"

/// The differentiable operations. Each is coarse and fused, and ignores its dropout outside training. An operation
/// that takes a Variable by value may reuse its memory.
namespace kronika::nn {

using kernels::Dropout;
using kernels::Sequences;

/// A product whose bias is still to be added, by the fused operation that comes next.
struct Unbiased {
  Variable product;
  Parameter bias;  // may be undefined
};

struct Affine {
  Parameter weight;
  Parameter bias;
};

struct Norm {
  Parameter weight;
  Parameter shift;
  float epsilon = 0;
};

/// The sum of each row's entries in three tables.
Variable embed(Pass& pass, const std::array<Parameter, 3>& tables, const std::array<Ids, 3>& lookups);

/// x weight^T, plus the bias if it is defined.
Variable linear(const Variable& x, const Parameter& weight, const Parameter& bias = {});

Variable gelu(Unbiased x);

/// output_dropout(norm(input_dropout(x) + residual)); the residual may be undefined.
Variable layer_norm(Unbiased x, const Norm& norm, const Dropout& input_dropout = {}, const Variable& residual = {},
                    const Dropout& output_dropout = {});

/// norm(dropout(down(gelu(up(x)))) + x).
Variable feed_forward(const Variable& x, const Affine& up, const Affine& down, const Norm& norm,
                      const Dropout& dropout);

/// Keys and values lie side by side in the last columns of `key_value`, and queries in the first of `query`. For
/// self-attention, both are the one output of a joint projection.
Variable attention(const Variable& query, const Sequences& queries, const Variable& key_value, const Sequences& keys,
                   int heads, const Dropout& dropout);

/// The rows of x that `indices` names.
Variable gather(const Variable& x, const Tensor& indices);

/// x weight^T + bias in fp32, for inference.
Tensor linear_logits(const Variable& x, const Parameter& weight, const Parameter& bias);

/// The cross-entropy of x weight^T + bias over its first `classes` columns: fp32 [rows], 0 where the target is -1.
/// This is a loss: in training, the gradient of the sum is computed at once, so logits exist a chunk at a time.
Tensor linear_cross_entropy(const Variable& x, const Parameter& weight, const Parameter& bias, int64_t classes,
                            const Tensor& targets);

}  // namespace kronika::nn
