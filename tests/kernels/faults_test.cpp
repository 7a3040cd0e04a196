// What must not pass: operations that break their contract, and back ends that are slightly wrong.
#include <cmath>

#include "tests/kernels/verify.h"
#include "tests/support/scratch.h"

namespace kronika::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

class KernelFaults : public ::testing::Test {
 protected:
  template <class Built>
  Built build(std::string_view name, Workbench& workbench) {
    const std::vector cases = all_cases(512);
    const auto found = std::ranges::find(cases, name, &Case::name);
    require(found != cases.end(), "no case is called {}", name);
    return std::get<Built>(found->build(workbench));
  }

  /// The faults of a back end that runs a case with one thing changed.
  template <class Built>
  std::vector<std::string> faults_after(std::string_view name, Workbench& workbench, void (*change)(Built&)) {
    const auto right = build<Built>(name, workbench);
    Built wrong = right;
    change(wrong);
    return find_faults(right, workbench, [&] { workbench.run(wrong); });
  }

  template <class Built>
  void expect_refusal(std::string_view name, void (*change)(Built&), const std::string& message) {
    auto operation = build<Built>(name, fp32_);
    change(operation);
    EXPECT_ERROR(fp32_.run(operation), message);
  }

  kernels::Context context_{Device::cpu, 1};
  Workbench fp32_{context_, DType::fp32, Workbench::Purpose::test};
  Workbench bf16_{context_, DType::bf16, Workbench::Purpose::test};
};

TEST_F(KernelFaults, SmallNumericalMistakesAreFound) {
  using namespace kernels;
  EXPECT_THAT(faults_after<Attention>("Attention_long", bf16_, [](auto& wrong) { wrong.dropout.rate += 0.002F; }),
              Contains(HasSubstr("output of head 0")));
  EXPECT_THAT(faults_after<AttentionBackward>("AttentionBackward_dropout", bf16_,
                                              [](auto& wrong) { wrong.forward.dropout.rate += 0.002F; }),
              Contains(HasSubstr("query_gradient")));
  EXPECT_THAT(faults_after<LayerNorm>("LayerNorm_awkward", fp32_, [](auto& wrong) { wrong.epsilon = 1e-4F; }),
              Contains(HasSubstr("inverse_deviation")));
  EXPECT_THAT(faults_after<CrossEntropy>("CrossEntropy_awkward", bf16_, [](auto& wrong) { --wrong.classes; }),
              Contains(HasSubstr("losses")));
  EXPECT_THAT(faults_after<AdamW>("AdamW_awkward", fp32_, [](auto& wrong) { wrong.decayed_count += 8; }),
              Contains(HasSubstr("weights: 8 of")));
  EXPECT_THAT(faults_after<Crf>("Crf_forbidden_steps", fp32_,
                                [](auto& wrong) {
                                  const std::span right = wrong.transitions.template span<float>();
                                  wrong.transitions = Tensor::host(DType::fp32, wrong.transitions.shape());
                                  std::ranges::copy(right, wrong.transitions.template data<float>());
                                  wrong.transitions.template data<float>()[0] += 0.001F;
                                }),
              Contains(HasSubstr("gradient of sequence 0")));
}

TEST_F(KernelFaults, TheTanhFormOfGeluIsFoundEvenInBf16) {
  const auto gelu = build<kernels::Gelu>("Gelu_awkward", bf16_);
  const auto approximate = [&] {
    for (int64_t index = 0; index < gelu.input.count(); ++index) {
      const float x = static_cast<float>(gelu.input.data<BFloat16>()[index]) +
                      gelu.bias.data<float>()[index % gelu.input.columns()];
      gelu.output.data<BFloat16>()[index] =
          BFloat16(x / 2 * (1 + std::tanh(0.79788456F * (x + 0.044715F * x * x * x))));
    }
  };
  EXPECT_THAT(find_faults(gelu, bf16_, approximate), Contains(HasSubstr("elements are wrong")));
}

TEST_F(KernelFaults, StrayMissingAndUnsteadyWritesAreFound) {
  const auto gelu = build<kernels::Gelu>("Gelu_awkward", fp32_);
  const std::span output = gelu.output.span<float>();
  const auto faults_with = [&](const std::function<void()>& mistake) {
    return find_faults(gelu, fp32_, [&] {
      fp32_.run(gelu);
      mistake();
    });
  };
  EXPECT_THAT(find_faults(gelu, fp32_, [] {}), Contains(HasSubstr("is nan")));
  EXPECT_THAT(faults_with([] {}), ::testing::IsEmpty());
  EXPECT_THAT(faults_with([&] { *(output.data() + output.size()) = 0; }), Contains(HasSubstr("was overwritten")));
  EXPECT_THAT(faults_with([&] { gelu.bias.span<float>()[0] = 0; }), Contains(HasSubstr("was overwritten")));
  float towards = INFINITY;
  EXPECT_THAT(faults_with([&] { output[0] = std::nextafter(output[0], towards = -towards); }),
              Contains(HasSubstr("a second run differs")));
}

TEST_F(KernelFaults, BrokenContractsAreRefusedByName) {
  using namespace kernels;
  expect_refusal<Gelu>(
      "Gelu_awkward", [](auto& gelu) { gelu.bias = {}; }, "Gelu: bias must be fp32 [136], not nothing");
  expect_refusal<Gelu>(
      "Gelu_awkward", [](auto& gelu) { gelu.output = Tensor::host(DType::bf16, {67, 136}); },
      "output must be fp32 [67, 136], not bf16 [67, 136]");
  expect_refusal<Gelu>(
      "Gelu_awkward", [](auto& gelu) { gelu.input = gelu.input.slice_columns(0, 8); }, "must be contiguous");
  expect_refusal<Gelu>(
      "Gelu_awkward", [](auto& gelu) { gelu.input = gelu.input.view({3, 12}); }, "a multiple of 8 columns");
  expect_refusal<Gelu>(
      "Gelu_awkward", [](auto& gelu) { gelu.input = Tensor::host(DType::fp64, {67, 136}); }, "not fp64 on cpu");
  expect_refusal<Sum>("Sum_awkward", [](auto& sum) { sum.values = sum.values.slice_rows(1, 8); }, "a 16-byte boundary");
  expect_refusal<Matmul>("Matmul_bias", [](auto& matmul) { matmul.accumulate = true; }, "exclude each other");
  expect_refusal<Matmul>("Matmul_bias", [](auto& matmul) { matmul.transpose_b = false; }, "b must be fp32 [136, 72]");
  expect_refusal<Attention>("Attention_dropout", [](auto& attention) { attention.heads = 0; }, "heads must divide");
  expect_refusal<Attention>(
      "Attention_dropout", [](auto& attention) { attention.dropout.rate = 1; }, "in [0, 1), not 1");
  expect_refusal<LayerNorm>(
      "LayerNorm_width_128", [](auto& norm) { norm.output_dropout = norm.input_dropout; }, "at most one");
  expect_refusal<LayerNormBackward>(
      "LayerNormBackward_awkward", [](auto& norm) { norm.residual_gradient = norm.input_gradient; },
      "may not be the same memory");
  expect_refusal<CrossEntropy>(
      "CrossEntropy_awkward", [](auto& entropy) { entropy.classes = 1025; }, "classes must be");
  expect_refusal<Crf>(
      "Crf_awkward", [](auto& crf) { crf.emissions = Tensor::host(DType::fp32, {1, 264}); },
      "at most 256 columns, not 264");
  expect_refusal<SpanSumBackward>(
      "SpanSumBackward_awkward", [](auto& sum) { sum.widths = 4; }, "output_gradient must be fp32 [148, 136]");
  expect_refusal<AdamW>("AdamW_awkward", [](auto& adamw) { adamw.update = 0; }, "updates count from 1");
}

}  // namespace
}  // namespace kronika::testing
