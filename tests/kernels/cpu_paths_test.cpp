#include <hwy/targets.h>

#include <cmath>
#include <cstring>
#include <variant>

#include "kernels/cpu/backend.h"
#include "tensor/values.h"
#include "tests/kernels/verify.h"

namespace kronika::testing {
namespace {

using kernels::cpu::Backend;
using kernels::cpu::Format;
using kernels::cpu::Tuning;

void launch_on(Backend& backend, const Operation& operation) {
  std::visit(
      [&](const auto& chosen) {
        if constexpr (requires { chosen.kIsFused; }) {
          chosen.for_each_part([&](const Operation& part) { launch_on(backend, part); });
        } else {
          kernels::cpu::launch(backend, chosen);
        }
      },
      operation);
}

void allow_fixed_point(Operation& operation) {
  if (auto* matmul = std::get_if<kernels::Matmul>(&operation)) matmul->allow_fixed_point = true;
  if (auto* forward = std::get_if<kernels::Attention>(&operation)) forward->allow_fixed_point = true;
  if (auto* backward = std::get_if<kernels::AttentionBackward>(&operation)) backward->forward.allow_fixed_point = true;
}

/// Checks the small cases whose names start with `prefix`, on a back end that this processor might not choose.
void expect_right(Tuning tuning, DType dtype, std::string_view prefix, int threads = 3) {
  const kernels::Context context(Device::cpu, 1);
  Backend backend(threads, tuning);
  int checked = 0;
  for (const Trial& trial : trials(Size::small)) {
    if (trial.dtype != dtype || !trial.description.name.starts_with(prefix)) continue;
    Workbench workbench(context, dtype, Workbench::Purpose::test);
    Operation operation = trial.description.build(workbench);
    if (tuning.bf16_format == Format::int16_pairs) allow_fixed_point(operation);
    // The way back relies on the roundings of the way forward.
    if (auto* backward = std::get_if<kernels::AttentionBackward>(&operation)) launch_on(backend, backward->forward);
    for (const std::string& fault : find_faults(operation, workbench, [&] { launch_on(backend, operation); })) {
      ADD_FAILURE() << trial.description.name << ": " << fault;
    }
    ++checked;
  }
  EXPECT_GT(checked, 0);
}

/// Runs on each instruction set that the processor has, by hiding the better ones.
class CpuInstructionSet : public ::testing::TestWithParam<int64_t> {
  void SetUp() override {
    if ((hwy::SupportedTargets() & GetParam()) == 0) GTEST_SKIP() << "this processor lacks it";
    hwy::DisableTargets(GetParam() - 1);
  }
  void TearDown() override { hwy::DisableTargets(0); }
};

TEST_P(CpuInstructionSet, ComputesEverythingInWidenedBf16) { expect_right({}, DType::bf16, ""); }

TEST_P(CpuInstructionSet, MultipliesInEveryFormat) {
  for (const char* prefix : {"Matmul", "Attention"}) {
    expect_right({}, DType::fp32, prefix);
    expect_right({.bf16_format = Format::bf16_pairs}, DType::bf16, prefix);
    expect_right({.bf16_format = Format::int16_pairs}, DType::bf16, prefix);
  }
}

/// Checks the small products a b^T with `b` packed, in three parts where it divides so.
void expect_right_when_packed(Tuning tuning, DType dtype, DType precision) {
  const kernels::Context context(Device::cpu, 1);
  Backend backend(3, tuning);
  int checked = 0;
  for (const Trial& trial : trials(Size::small)) {
    if (trial.dtype != dtype || !trial.description.name.starts_with("Matmul")) continue;
    Workbench workbench(context, dtype, Workbench::Purpose::test);
    Operation operation = trial.description.build(workbench);
    auto* const product = std::get_if<kernels::Matmul>(&operation);
    if (!product || product->transpose_a || !product->transpose_b || !product->b.contiguous()) continue;
    const int64_t rows = product->n() % 3 == 0 ? product->n() / 3 : product->n();
    std::vector<Tensor> parts;
    for (int64_t first = 0; first < product->n(); first += rows) parts.push_back(product->b.slice_rows(first, rows));
    const std::vector packed = kernels::cpu::pack_factors(backend, parts, precision);
    product->packed_b = packed;
    product->allow_fixed_point = true;
    check(*product);
    for (const std::string& fault : find_faults(operation, workbench, [&] { launch_on(backend, operation); })) {
      ADD_FAILURE() << trial.description.name << " in " << name_of(precision) << ": " << fault;
    }
    ++checked;
  }
  EXPECT_GT(checked, 5);
}

/// AVX-512 without VNNI is the one set that cannot sum quads.
std::vector<Format> int8_formats(int64_t instruction_set) {
  if (instruction_set == HWY_AVX3 && Tuning::for_this_processor().int8_format != Format::int8_quads) {
    return {Format::int8_runs};
  }
  return {Format::int8_runs, Format::int8_quads};
}

TEST_P(CpuInstructionSet, MultipliesByPackedFactors) {
  expect_right_when_packed({}, DType::fp32, DType::fp32);
  for (const Format format : {Format::fp32, Format::bf16_pairs, Format::int16_pairs}) {
    expect_right_when_packed({.bf16_format = format}, DType::bf16, DType::bf16);
  }
  for (const Format format : int8_formats(GetParam())) {
    expect_right_when_packed({.int8_format = format}, DType::bf16, DType::int8);
  }
}

/// rows rows^T, for a host matrix of fp32.
Tensor gram_matrix(const Tensor& rows, std::optional<Format> int8_format) {
  Backend backend(2, {.int8_format = int8_format.value_or(Format::int8_runs)});
  const std::vector packed = kernels::cpu::pack_factors(backend, {&rows, int8_format ? 1U : 0U}, DType::int8);
  Tensor result = Tensor::host(DType::fp32, {rows.rows(), rows.rows()});
  launch_on(backend, kernels::Matmul{.a = rows, .b = rows, .transpose_b = true, .c = result, .packed_b = packed});
  return result;
}

// Equal elements in every subset of places, with either sign, drive each sum of 16 bits to its limits.
TEST_P(CpuInstructionSet, Int8NeitherSaturatesNorOverflows) {
  constexpr int64_t kRows = 256;
  constexpr int64_t kDepth = 1024;
  const Tensor rows = Tensor::host(DType::fp32, {kRows, kDepth});
  for (int64_t index = 0; float& element : rows.span<float>()) {
    const auto [row, column] = std::div(index++, kDepth);
    const bool is_set = row < kRows / 2 ? column % 32 <= row / 2 % 32 : (row / 2 >> column % 6 & 1) != 0;
    element = is_set ? (row % 2 == 0 ? 3.0F : -3.0F) : 0;
  }
  const Tensor exact = gram_matrix(rows, std::nullopt);
  for (const Format format : int8_formats(GetParam())) {
    const Tensor rounded = gram_matrix(rows, format);
    for (int64_t index = 0; index < exact.count(); ++index) {
      ASSERT_NEAR(rounded.data<float>()[index], exact.data<float>()[index], std::abs(exact.data<float>()[index]) / 44)
          << index;
    }
  }
}

TEST_P(CpuInstructionSet, Int8FormatsAgreeAndKeepNonFiniteValues) {
  const Tensor rows = Tensor::host(DType::fp32, {72, 1352});
  Random(1).fill_normal(rows.span<float>(), 1);
  const Tensor runs = gram_matrix(rows, Format::int8_runs);
  EXPECT_LT(relative_error(runs.span<float>(), gram_matrix(rows, std::nullopt).span<float>()), 0.005);
  EXPECT_EQ(relative_error(gram_matrix(rows, int8_formats(GetParam()).back()).span<float>(), runs.span<float>()), 0);
  for (const float value : {INFINITY, NAN}) {
    rows.span<float>()[5] = value;
    const Tensor spoilt = gram_matrix(rows, Format::int8_runs);
    EXPECT_FALSE(std::isfinite(spoilt.data<float>()[1]) || std::isfinite(spoilt.data<float>()[rows.rows()]));
  }
}

INSTANTIATE_TEST_SUITE_P(, CpuInstructionSet, ::testing::Values(HWY_AVX3_ZEN4, HWY_AVX3, HWY_AVX2, HWY_SSE2),
                         [](const auto& test) { return hwy::TargetName(test.param); });

TEST(CpuBackend, MultipliesOnOneDnnOrWithoutIt) {
  expect_right({.onednn_fp32 = true}, DType::fp32, "Matmul");
  expect_right({.onednn_bf16 = true}, DType::bf16, "Matmul");
}

TEST(CpuBackend, TakesManyThreads) {
  expect_right({}, DType::fp32, "Matmul_many", 64);
  expect_right({}, DType::fp32, "AttentionBackward_long", 64);
}

TEST(CpuBackend, GivesTheSameBytesOnAnyNumberOfThreads) {
  const kernels::Context context(Device::cpu, 1);
  Tuning tuning = Tuning::for_this_processor();
  tuning.onednn_fp32 = tuning.onednn_bf16 = false;
  Backend one(1, tuning);
  Backend five(5, tuning);
  for (const Trial& trial : trials(Size::small)) {
    if (trial.description.name.starts_with("AttentionBackward")) continue;  // threads may share a head's sums
    Workbench workbench(context, trial.dtype, Workbench::Purpose::test);
    Workbench twin(context, trial.dtype, Workbench::Purpose::test);
    for (auto [bench, backend] : {std::pair(&workbench, &one), std::pair(&twin, &five)}) {
      Operation operation = trial.description.build(*bench);
      allow_fixed_point(operation);
      launch_on(*backend, operation);
    }
    const auto same = [](const Tensor& a, const Tensor& b) {
      return std::memcmp(a.data(), b.data(), a.size_bytes()) == 0;
    };
    EXPECT_TRUE(std::ranges::equal(workbench.blocks(), twin.blocks(), same)) << trial.description.name;
  }
}

/// The dot product of two rows of `count` times the same value, in fixed point.
float fixed_point_dot(float left, float right, int64_t count) {
  const auto rows_of = [&](float value) {
    Tensor rows = Tensor::host(DType::bf16, {8, count});
    std::ranges::fill(rows.span<BFloat16>(), BFloat16(value));
    return rows;
  };
  const Tensor result = Tensor::host(DType::fp32, {8, 8});
  Backend backend(1, {.bf16_format = Format::int16_pairs});
  launch_on(backend,
            kernels::Matmul{
                .a = rows_of(left), .b = rows_of(right), .transpose_b = true, .c = result, .allow_fixed_point = true});
  return *result.data<float>();
}

TEST(CpuFixedPoint, ParallelRowsDoNotOverflow) {
  for (int bits = 128; bits < 256; ++bits) {
    const auto value = static_cast<float>(bits);
    EXPECT_EQ(fixed_point_dot(value * 0x1p-40F, -value * 0x1p40F, 512), -512 * value * value);
  }
}

TEST(CpuFixedPoint, KeepsZerosAndNonFiniteValues) {
  EXPECT_EQ(fixed_point_dot(0, 3, 64), 0);
  EXPECT_FALSE(std::isfinite(fixed_point_dot(INFINITY, 1, 64)));
  EXPECT_FALSE(std::isfinite(fixed_point_dot(1, NAN, 64)));
  EXPECT_FALSE(std::isfinite(fixed_point_dot(0, INFINITY, 64)));
}

}  // namespace
}  // namespace kronika::testing
