#include <cublasLt.h>

#include "tests/simulator/fixture.h"

namespace kronika::simulator {
namespace {

/// D[8 x 2] = A[8 x 16] B[16 x 2] + bias, which is valid until a test changes a field.
struct ProductRequest {
  cudaDataType b_type = CUDA_R_16BF;
  int32_t bias_type = CUDA_R_32F;
  int32_t order = CUBLASLT_ORDER_COL;
  int64_t a_leading = 8;
  int64_t b_rows = 16;
  int a_offset = 0;
  uint32_t a_alignment = 256;
  int workspace_offset = 0;
  size_t workspace_bytes = 1024;
};

void check_product(cublasStatus_t status) {
  require(status == CUBLAS_STATUS_SUCCESS, "{}", cublasLtGetStatusString(status));
}

template <class Object>
auto made(cublasStatus_t (*destroy)(Object*), auto create, auto... arguments) {
  Object* object = nullptr;
  check_product(create(&object, arguments...));
  return std::unique_ptr<Object, decltype(destroy)>(object, destroy);
}

template <class Element>
Tensor counting(const Card& card, DType dtype, int count, int period) {
  const Tensor values = Tensor::host(dtype, {count});
  for (int i = 0; i < count; ++i) values.data<Element>()[i] = Element(static_cast<float>(i % period));
  return card.stream->upload(values);
}

/// A(m, k) = m, B(k, n) = k, and bias(m) = m. The result is empty if the heuristic finds nothing.
std::vector<float> multiply(const ProductRequest& request) {
  const Card card;
  const Tensor a = counting<BFloat16>(card, DType::bf16, 136, 8);
  const Tensor b = counting<BFloat16>(card, DType::bf16, 32, 16);
  const Tensor bias = counting<float>(card, DType::fp32, 8, 8);
  const Tensor d = card.stream->allocate(DType::fp32, {16});
  const Tensor workspace = card.stream->allocate(DType::fp32, {512});

  const auto library = made(cublasLtDestroy, cublasLtCreate);
  const auto layout = [](auto... facts) {
    return made(cublasLtMatrixLayoutDestroy, cublasLtMatrixLayoutCreate, facts...);
  };
  const auto a_layout = layout(CUDA_R_16BF, 8, 16, request.a_leading);
  const auto b_layout = layout(request.b_type, request.b_rows, 2, 16);
  const auto d_layout = layout(CUDA_R_32F, 8, 2, 8);
  const auto description = made(cublasLtMatmulDescDestroy, cublasLtMatmulDescCreate, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  const auto preference = made(cublasLtMatmulPreferenceDestroy, cublasLtMatmulPreferenceCreate);
  const auto set = [](auto function, const auto& object, auto attribute, auto value) {
    check_product(function(object.get(), attribute, static_cast<const void*>(&value), sizeof value));
  };
  set(cublasLtMatrixLayoutSetAttribute, d_layout, CUBLASLT_MATRIX_LAYOUT_ORDER, request.order);
  set(cublasLtMatmulDescSetAttribute, description, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
  set(cublasLtMatmulDescSetAttribute, description, CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.data());
  set(cublasLtMatmulDescSetAttribute, description, CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, request.bias_type);
  set(cublasLtMatmulPreferenceSetAttribute, preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t{1024});
  set(cublasLtMatmulPreferenceSetAttribute, preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES,
      request.a_alignment);

  cublasLtMatmulHeuristicResult_t found{};
  int count = 0;
  check_product(cublasLtMatmulAlgoGetHeuristic(library.get(), description.get(), a_layout.get(), b_layout.get(),
                                               d_layout.get(), d_layout.get(), preference.get(), 1, &found, &count));
  if (count == 0) return {};
  const float alpha = 1;
  const float beta = 0;
  check_product(cublasLtMatmul(library.get(), description.get(), &alpha, a.data<BFloat16>() + request.a_offset,
                               a_layout.get(), b.data(), b_layout.get(), &beta, d.data(), d_layout.get(), d.data(),
                               d_layout.get(), &found.algo, workspace.data<float>() + request.workspace_offset,
                               request.workspace_bytes, card.native()));
  const Tensor result = card.stream->to_host(d);
  return {result.span<float>().begin(), result.span<float>().end()};
}

TEST(SimulatedProduct, AddsTheBiasToEachColumn) {
  const std::vector<float> d = multiply({});
  ASSERT_EQ(d.size(), 16);
  for (int i = 0; i < 16; ++i) EXPECT_EQ(d[i], i % 8 * (120 + 1));
}

TEST(SimulatedProduct, RefusesWhatTheReferenceForbids) {
  EXPECT_ERROR(multiply({.b_type = CUDA_R_32F}), "the types must be");
  EXPECT_ERROR(multiply({.bias_type = CUDA_R_16BF}), "the bias must have the type of D");
  EXPECT_ERROR(multiply({.order = CUBLASLT_ORDER_ROW}), "an epilogue needs column order");
  EXPECT_ERROR(multiply({.a_leading = 7}), "the leading dimension 7 is below 8");
  EXPECT_ERROR(multiply({.a_leading = 12}), "not a multiple of 16 bytes");
  EXPECT_ERROR(multiply({.a_leading = 16}), "does not lie within one allocation");
  EXPECT_ERROR(multiply({.b_rows = 8}), "do not fit together");
  EXPECT_ERROR(multiply({.workspace_offset = 4}), "the workspace is misaligned or too small");
  EXPECT_ERROR(multiply({.workspace_bytes = 512}), "the workspace is misaligned or too small");
}

TEST(SimulatedProduct, HoldsItsCallerToThePromisedAlignment) {
  EXPECT_ERROR(multiply({.a_offset = 8}), "A is not aligned to the 256 bytes");
  EXPECT_EQ(multiply({.a_offset = 8, .a_alignment = 16}), multiply({}));
}

TEST(SimulatedProduct, CanFindNoAlgorithmForAnEpilogue) {
  const ScopedSettings empty_answer({.epilogues = Epilogues::none_found});
  EXPECT_THAT(multiply({}), ElementsAre());
  const ScopedSettings refusal({.epilogues = Epilogues::not_supported});
  EXPECT_ERROR(multiply({}), "no algorithm was found");
}

}  // namespace
}  // namespace kronika::simulator
