#pragma once

#include "kernels/gelu.h"
#include "kernels/layer_norm.h"
#include "kernels/matmul.h"

/// The feed-forward block as fused operations. Their products have no bias and do not transpose `a`. A GPU can fuse
/// them if the inner size is a multiple of 32 and the hidden size is 128 or 256, or for the first two also 512.
namespace kronika::kernels {

/// gelu(x weight^T + bias). If `gelu` does not work in place, the product is kept for the way back.
struct MatmulGelu {
  static constexpr bool kIsFused = true;
  Matmul product;  // transposes b
  Gelu gelu;       // of product.c

  void for_each_part(const auto& visit) const {
    visit(product);
    visit(gelu);
  }
};
KRONIKA_FUSED_OPERATION(MatmulGelu)

/// The way back through the product that follows a GELU, and through the GELU.
struct MatmulGeluBackward {
  static constexpr bool kIsFused = true;
  Matmul product;
  GeluBackward gelu;  // whose gradient is product.c

  void for_each_part(const auto& visit) const {
    visit(product);
    visit(gelu);
  }
};
KRONIKA_FUSED_OPERATION(MatmulGeluBackward)

/// norm(x + dropout(down(gelu(up(x))))). With `norm.normalized`, the results of `up` are kept for the way back. Without
/// it, only `norm.output` is a result, and the tensors in between have any content afterwards.
struct FeedForward {
  static constexpr bool kIsFused = true;
  MatmulGelu up;
  Matmul down;     // of up's output; transposes b
  LayerNorm norm;  // of down.c, which is also any `normalized`; with a bias, x as the residual and no output dropout

  void for_each_part(const auto& visit) const {
    visit(up);
    visit(down);
    visit(norm);
  }
};
KRONIKA_FUSED_OPERATION(FeedForward)

/// From the gradient of down's output to that of x. The weights' gradients are operations of their own.
struct FeedForwardBackward {
  static constexpr bool kIsFused = true;
  MatmulGeluBackward down;
  Matmul up;  // of down's gradient; accumulates

  void for_each_part(const auto& visit) const {
    visit(down);
    visit(up);
  }
};
KRONIKA_FUSED_OPERATION(FeedForwardBackward)

}  // namespace kronika::kernels
