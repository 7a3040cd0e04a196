// The rate of the AVX2 instructions that the CPU's products are made of, on registers alone: a limit that no product
// can pass.
#include <benchmark/benchmark.h>

#include "base/environment.h"

namespace {

constexpr int kSums = 12;
constexpr int kRounds = 1000;

// Each of these adds a product to two sums.
#define KRONIKA_FUSED(first, second) \
  "vfmadd231ps %%ymm14, %%ymm15, %%ymm" #first "\nvfmadd231ps %%ymm14, %%ymm15, %%ymm" #second "\n"
#define KRONIKA_APART(multiply, add, first, second)                                                            \
  multiply " %%ymm14, %%ymm15, %%ymm12\n" multiply " %%ymm14, %%ymm15, %%ymm13\n" add " %%ymm12, %%ymm" #first \
           ", %%ymm" #first "\n" add " %%ymm13, %%ymm" #second ", %%ymm" #second "\n"
#define KRONIKA_INT16(first, second) KRONIKA_APART("vpmaddwd", "vpaddd", first, second)
#define KRONIKA_INT8(first, second) KRONIKA_APART("vpmaddubsw", "vpaddw", first, second)

#define KRONIKA_MULTIPLIER(name, pair, products_per_vector)                                                         \
  void name(benchmark::State& state) {                                                                              \
    if (!__builtin_cpu_supports("avx2")) return state.SkipWithMessage("the processor lacks AVX2");                  \
    while (state.KeepRunning()) {                                                                                   \
      int rounds = kRounds;                                                                                         \
      asm volatile("vzeroall\n1:\n" pair(0, 1) pair(2, 3) pair(4, 5) pair(6, 7) pair(8, 9)                          \
                       pair(10, 11) "dec %0\njnz 1b\nvzeroupper"                                                    \
                   : "+r"(rounds)                                                                                   \
                   :                                                                                                \
                   : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", \
                     "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");                                                  \
    }                                                                                                               \
    state.counters["operations"] = {2.0 * kRounds * kSums * (products_per_vector) * state.iterations(),             \
                                    benchmark::Counter::kIsRate};                                                   \
  }                                                                                                                 \
  BENCHMARK(name)->Threads(kronika::granted_cores())->UseRealTime()

KRONIKA_MULTIPLIER(fp32, KRONIKA_FUSED, 8);
KRONIKA_MULTIPLIER(int16, KRONIKA_INT16, 16);
KRONIKA_MULTIPLIER(int8, KRONIKA_INT8, 32);

}  // namespace

BENCHMARK_MAIN();
