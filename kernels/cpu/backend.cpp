#include "kernels/cpu/backend.h"

#include <hwy/targets.h>
#include <omp.h>

#include <exception>

#include "base/error.h"
#include "kernels/cpu/onednn.h"
#include "kernels/matmul.h"

#if HWY_ARCH_X86
#include <pmmintrin.h>
#endif

namespace kronika::kernels::cpu {
namespace {

/// Fewer elements than these are not worth handing to another thread.
constexpr int64_t kTaskElements = 8192;

/// Softmax leaves many denormal numbers, on which x86 processors can be a hundred times slower.
class FlushDenormals {
#if HWY_ARCH_X86
 public:
  FlushDenormals() { _mm_setcsr(saved_ | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON); }
  FlushDenormals(const FlushDenormals&) = delete;
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#endif
};

int64_t rows_per_task(int64_t rows, int64_t columns, int64_t max_tasks) {
  return std::max(ceil_div(kTaskElements, std::max<int64_t>(columns, 1)), ceil_div(rows, max_tasks));
}

/// Zen 4 and later multiply pairs of bf16 as fast as single fp32 values; Intel's instruction for it gains nothing.
/// Zen 3 lacks it, but has two multipliers for pairs of 16-bit integers, where earlier ones have one.
Format fastest_bf16_format() {
#if HWY_ARCH_X86
  if ((hwy::SupportedTargets() & HWY_AVX3_ZEN4) != 0) return Format::bf16_pairs;
  if ((hwy::SupportedTargets() & HWY_AVX2) != 0 && __builtin_cpu_is("amdfam19h")) return Format::int16_pairs;
#endif
  return Format::fp32;
}

Format fastest_int8_format() {
#if HWY_ARCH_X86
  if ((hwy::SupportedTargets() & HWY_AVX3) != 0 && __builtin_cpu_supports("avx512vnni")) return Format::int8_quads;
#endif
  return Format::int8_runs;
}

}  // namespace

void* Scratch::take_bytes(int64_t bytes) {
  if (next_ == buffers_->size()) buffers_->emplace_back();
  Buffer& buffer = (*buffers_)[next_++];
  if (bytes > buffer.bytes) buffer = {allocate_host(bytes), bytes};
  return buffer.memory.get();
}

Tuning Tuning::for_this_processor() {
  return {.onednn_fp32 = (hwy::SupportedTargets() & HWY_AVX3) != 0,
          .onednn_bf16 = OneDnn::has_bf16_instructions(),
          .bf16_format = fastest_bf16_format(),
          .int8_format = fastest_int8_format()};
}

Backend::Backend(int threads, Tuning tuning) : tuning_(tuning) {
  require(threads >= 1, "the number of threads must be at least 1, not {}", threads);
  thread_buffers_.resize(threads);
}

Backend::~Backend() = default;

OneDnn& Backend::onednn() {
  if (!onednn_) onednn_ = std::make_unique<OneDnn>(threads());
  return *onednn_;
}

void Backend::for_tasks(int64_t count, Callback<int64_t, Scratch> task) {
  std::exception_ptr failure;
  // The team keeps its size even when tasks are few, because OpenMP ends the threads that a smaller team leaves out.
#pragma omp parallel num_threads(threads()) if (count > 1)
  {
    [[maybe_unused]] const FlushDenormals flush;
    const Scratch scratch(thread_buffers_[omp_get_thread_num()]);
#pragma omp for schedule(dynamic) nowait
    for (int64_t index = 0; index < count; ++index) {
      try {
        task(index, scratch);
      } catch (...) {
#pragma omp critical
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

void Backend::for_rows(int64_t rows, int64_t columns, Callback<int64_t, int64_t> task) {
  const int64_t step = rows_per_task(rows, columns, 8 * threads());
  for_tasks(ceil_div(rows, step),
            [&](int64_t index, Scratch) { task(index * step, std::min(rows, (index + 1) * step)); });
}

void Backend::for_elements(int64_t count, Callback<int64_t, int64_t> task) {
  constexpr int64_t kGroup = 64;
  for_rows(ceil_div(count, kGroup), kGroup,
           [&](int64_t first, int64_t last) { task(first * kGroup, std::min(count, last * kGroup)); });
}

void Backend::sum_over_rows(int64_t rows, int64_t columns, std::initializer_list<float*> totals,
                            Callback<int64_t, int64_t, Matrix<float>> task) {
  constexpr int64_t kMinRows = 16;
  constexpr int64_t kMaxParts = 64;
  const int64_t step = std::max(kMinRows, rows_per_task(rows, columns, kMaxParts));
  const int64_t parts = ceil_div(rows, step);
  const int64_t kinds = std::ssize(totals);
  const Matrix<float> sums = Scratch(sum_buffers_).take_matrix(parts * kinds, columns);
  for_tasks(parts, [&](int64_t part, Scratch) {
    std::fill(sums[part * kinds], sums[(part + 1) * kinds], 0.0F);
    task(part * step, std::min(rows, (part + 1) * step), sums.slice_rows(part * kinds, kinds));
  });
  for_rows(columns, parts, [&](int64_t first, int64_t last) {
    for (int64_t row = 0; row < sums.rows; ++row) {
      float* const total = totals.begin()[row % kinds];
      if (total) std::transform(total + first, total + last, sums[row] + first, total + first, std::plus());
    }
  });
}

std::shared_ptr<Backend> make_backend(int threads) { return std::make_shared<Backend>(threads); }

bool gains_by_packing(DType precision) { return precision != DType::bf16 || !OneDnn::has_amx(); }

bool has_fast_bf16() { return OneDnn::has_amx() || fastest_bf16_format() != Format::fp32; }

}  // namespace kronika::kernels::cpu
