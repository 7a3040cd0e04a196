#pragma once

#include <algorithm>
#include <initializer_list>
#include <memory>
#include <vector>

#include "base/arithmetic.h"
#include "kernels/context.h"
#include "kernels/cpu/matrix.h"

namespace kronika::kernels::cpu {

class OneDnn;

constexpr int64_t kLineWords = 16;

/// Rows of words lie an odd number of cache lines apart, which spreads a column over all sets of a cache.
constexpr int64_t spread_stride(int64_t words) { return (ceil_div(words, kLineWords) | 1) * kLineWords; }

/// A cursor into a stack of buffers that only grow. What is taken through a copy is free again once the copy is gone.
class Scratch {
 public:
  struct Buffer {
    std::shared_ptr<void> memory;
    int64_t bytes = 0;
  };

  explicit Scratch(std::vector<Buffer>& buffers) : buffers_(&buffers) {}

  /// Aligned, with any content.
  template <class Element = float>
  Element* take(int64_t count) {
    return static_cast<Element*>(take_bytes(count * int64_t{sizeof(Element)}));
  }

  Matrix<float> take_matrix(int64_t rows, int64_t columns) {
    const int64_t stride = spread_stride(columns);
    return {take(rows * stride), rows, columns, stride};
  }

 private:
  void* take_bytes(int64_t bytes);

  std::vector<Buffer>* buffers_;
  size_t next_ = 0;
};

/// Refers to a lambda without copying it or allocating.
template <class... Arguments>
class Callback {
 public:
  template <class Function>
  Callback(const Function& function)
      : function_(&function), call_([](const void* target, Arguments... arguments) {
          (*static_cast<const Function*>(target))(arguments...);
        }) {}

  void operator()(Arguments... arguments) const { call_(function_, arguments...); }

 private:
  const void* function_;
  void (*call_)(const void*, Arguments...);
};

/// What each 32-bit word of a packed factor holds. A pair is two successive steps along the inner dimension, with a
/// zero after an odd last one.
enum class Format : int {
  fp32,
  bf16_pairs,
  /// Multiples of a power of two that is chosen for each row of the left factor and each column of the right one. It
  /// keeps their norms under 2^15, so that no sum of products can overflow 32 bits.
  int16_pairs,
  /// Four steps as bytes, within the limits that bytes.cpp gives. Runs of them are summed in 16 bits.
  int8_runs,
  /// The same words and results, summed in 32 bits by one instruction. With AVX-512, the processor must have VNNI.
  int8_quads,
};

constexpr bool is_int8(Format format) { return format == Format::int8_runs || format == Format::int8_quads; }

/// The ways of multiplying that pay on some processors only. Each gives right results on all of them.
struct Tuning {
  bool onednn_fp32 = false;
  bool onednn_bf16 = false;
  Format bf16_format = Format::fp32;
  Format int8_format = Format::int8_runs;

  static Tuning for_this_processor();

  Format format(DType precision, bool allow_fixed_point) const {
    if (precision == DType::int8) return int8_format;
    const bool allowed = allow_fixed_point || bf16_format != Format::int16_pairs;
    return precision == DType::bf16 && allowed ? bf16_format : Format::fp32;
  }
};

/// The threads and their memory. Tasks run with denormal numbers flushed to zero.
class Backend {
 public:
  explicit Backend(int threads, Tuning tuning = Tuning::for_this_processor());
  ~Backend();

  int threads() const { return static_cast<int>(thread_buffers_.size()); }
  const Tuning& tuning() const { return tuning_; }
  OneDnn& onednn();
  /// For what the tasks of one operation share.
  Scratch shared_scratch() { return Scratch(shared_buffers_); }

  /// Calls `task(index, scratch)` for each index below `count`, on whichever thread is free.
  void for_tasks(int64_t count, Callback<int64_t, Scratch> task);
  /// Calls `task(first, last)` for ranges that cover the rows and are large enough to be worth a thread.
  void for_rows(int64_t rows, int64_t columns, Callback<int64_t, int64_t> task);
  /// Likewise for a flat buffer, in ranges of whole cache lines.
  void for_elements(int64_t count, Callback<int64_t, int64_t> task);
  /// As `for_rows`, where `task(first, last, sums)` adds to a zeroed row of `sums` for each of the `totals`.
  /// These rows are then added to the totals (fp32 [columns], or null), in an order that the shape alone decides.
  void sum_over_rows(int64_t rows, int64_t columns, std::initializer_list<float*> totals,
                     Callback<int64_t, int64_t, Matrix<float>> task);

 private:
  Tuning tuning_;
  std::vector<std::vector<Scratch::Buffer>> thread_buffers_;
  std::vector<Scratch::Buffer> shared_buffers_;
  std::vector<Scratch::Buffer> sum_buffers_;
  std::unique_ptr<OneDnn> onednn_;
};

}  // namespace kronika::kernels::cpu

// NOLINTBEGIN(bugprone-macro-parentheses): the name of a template cannot be put in them

/// Defines `launch` for an operation: it calls `HWY_NAMESPACE::function` of the best instruction set at hand.
#define KRONIKA_CPU_LAUNCH(Operation, function) \
  HWY_EXPORT(function);                         \
  void launch(Backend& backend, const Operation& operation) { HWY_DYNAMIC_DISPATCH(function)(backend, operation); }

/// Likewise for a function template over the type of the activations, which is that of the member `tensor`.
#define KRONIKA_CPU_LAUNCH_TYPED(Operation, function, tensor)                    \
  void launch(Backend& backend, const Operation& operation) {                    \
    if (operation.tensor.dtype() == DType::bf16) {                               \
      HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(function<BFloat16>)(backend, operation); \
    } else {                                                                     \
      HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(function<float>)(backend, operation);    \
    }                                                                            \
  }

// NOLINTEND(bugprone-macro-parentheses)
