#include "kernels/cpu/onednn.h"

#include <omp.h>

#include <map>
#include <oneapi/dnnl/dnnl.hpp>
#include <string_view>

#include "kernels/cpu/backend.h"

namespace kronika::kernels::cpu {
namespace {

/// Callers round their row counts, so shapes are few; this only bounds the memory of one that does not.
constexpr size_t kMaxPlans = 1024;

bool supports(dnnl::cpu_isa isa) {
  const auto needed = static_cast<unsigned>(isa);  // each value has the bits of those that it includes
  return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & needed) == needed;
}

/// oneDNN reads OpenMP's thread count both when it plans and when it runs.
class ThreadCount {
 public:
  explicit ThreadCount(int threads) { omp_set_num_threads(threads); }
  ThreadCount(const ThreadCount&) = delete;
  ~ThreadCount() { omp_set_num_threads(saved_); }

 private:
  int saved_ = omp_get_max_threads();
};

dnnl::memory::desc describe(DType dtype, int64_t rows, int64_t columns, int64_t stride, bool transposed = false) {
  const auto type = dtype == DType::bf16 ? dnnl::memory::data_type::bf16 : dnnl::memory::data_type::f32;
  if (transposed) return {{columns, rows}, type, dnnl::memory::dims{1, stride}};
  return {{rows, columns}, type, dnnl::memory::dims{stride, 1}};
}

dnnl::memory::desc describe(const Tensor& matrix, bool transposed = false) {
  return describe(matrix.dtype(), matrix.rows(), matrix.columns(), matrix.stride(), transposed);
}

using PlanKey = std::array<int64_t, 12>;

PlanKey key_of(const Matmul& product) {
  return {product.m(),
          product.n(),
          product.k(),
          product.a.stride(),
          product.b.stride(),
          product.c.stride(),
          product.transpose_a,
          product.transpose_b,
          product.accumulate,
          static_cast<bool>(product.bias),
          static_cast<int64_t>(product.a.dtype()),
          static_cast<int64_t>(product.c.dtype())};
}

struct Plan {
  dnnl::matmul primitive;  // empty if there is no optimised one
  std::unordered_map<int, dnnl::memory> arguments;
  int64_t scratch_bytes = 0;
};

Plan make_plan(const dnnl::engine& engine, const Matmul& product) {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  attributes.set_deterministic(true);
  if (product.accumulate) {
    dnnl::post_ops then;
    then.append_sum();
    attributes.set_post_ops(then);
  }
  const auto a = describe(product.a, product.transpose_a);
  const auto b = describe(product.b, product.transpose_b);
  const auto c = describe(product.c);
  const auto bias = product.bias ? describe(product.bias.dtype(), 1, product.n(), product.n()) : dnnl::memory::desc();
  const dnnl::matmul::primitive_desc choice(engine, a, b, bias, c, attributes, /*allow_empty=*/true);
  if (!choice || std::string_view(choice.impl_info_str()).starts_with("ref")) return {};

  Plan plan{.primitive = dnnl::matmul(choice),
            .scratch_bytes = static_cast<int64_t>(choice.scratchpad_desc().get_size())};
  for (const auto& [argument, layout] : {std::pair{DNNL_ARG_SRC, a},
                                         {DNNL_ARG_WEIGHTS, b},
                                         {DNNL_ARG_DST, c},
                                         {DNNL_ARG_BIAS, bias},
                                         {DNNL_ARG_SCRATCHPAD, choice.scratchpad_desc()}}) {
    if (!layout.is_zero()) plan.arguments.emplace(argument, dnnl::memory(layout, engine, DNNL_MEMORY_NONE));
  }
  return plan;
}

}  // namespace

struct OneDnn::State {
  int threads = 0;
  dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream{engine};
  std::map<PlanKey, Plan> plans;
  std::vector<Scratch::Buffer> buffers;
};

bool OneDnn::has_bf16_instructions() { return supports(dnnl::cpu_isa::avx512_core_bf16); }

bool OneDnn::has_amx() { return supports(dnnl::cpu_isa::avx512_core_amx); }

OneDnn::OneDnn(int threads) : state_(std::make_unique<State>()) { state_->threads = threads; }

OneDnn::~OneDnn() = default;

bool OneDnn::multiply(const Matmul& product) {
  const ThreadCount thread_count(state_->threads);
  const PlanKey key = key_of(product);
  auto found = state_->plans.find(key);
  if (found == state_->plans.end()) {
    if (state_->plans.size() == kMaxPlans) state_->plans.clear();
    found = state_->plans.emplace(key, make_plan(state_->engine, product)).first;
  }
  const Plan& plan = found->second;
  if (!plan.primitive) return false;

  plan.arguments.at(DNNL_ARG_SRC).set_data_handle(product.a.data());
  plan.arguments.at(DNNL_ARG_WEIGHTS).set_data_handle(product.b.data());
  plan.arguments.at(DNNL_ARG_DST).set_data_handle(product.c.data());
  if (product.bias) plan.arguments.at(DNNL_ARG_BIAS).set_data_handle(product.bias.data());
  if (plan.scratch_bytes > 0) {
    plan.arguments.at(DNNL_ARG_SCRATCHPAD).set_data_handle(Scratch(state_->buffers).take<char>(plan.scratch_bytes));
  }
  plan.primitive.execute(state_->stream, plan.arguments);
  state_->stream.wait();
  return true;
}

}  // namespace kronika::kernels::cpu
