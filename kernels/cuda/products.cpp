#include "kernels/cuda/products.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "kernels/cuda/cublas_lt.h"

// cuBLASLt's epilogues need column-major matrices. A row-major matrix is its own transpose in that order, so the
// library is asked for c^T = op(b)^T op(a)^T: its A is our b, its B is our a, and its bias runs along our rows.
namespace kronika::kernels::cuda {
namespace {

void check_cublas(cublasStatus_t status, std::string_view action) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    throw Error("cuBLASLt failed to {}: {}", action, cublas_lt().status_string(status));
  }
}

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cublasStatus_t (*)(Handle)>;

template <class Handle, class Create, class... Arguments>
Owned<Handle> make_owned(Create create, cublasStatus_t (*destroy)(Handle), Arguments... arguments) {
  Handle handle = nullptr;
  check_cublas(create(&handle, arguments...), "set itself up");
  return {handle, destroy};
}

template <class Value>
void set(const Owned<cublasLtMatmulDesc_t>& description, cublasLtMatmulDescAttributes_t attribute, Value value) {
  check_cublas(
      cublas_lt().set_description(description.get(), attribute, static_cast<const void*>(&value), sizeof value),
      "describe a product");
}

template <class Value>
void set(const Owned<cublasLtMatmulPreference_t>& preference, cublasLtMatmulPreferenceAttributes_t attribute,
         Value value) {
  check_cublas(cublas_lt().set_preference(preference.get(), attribute, &value, sizeof value), "take a preference");
}

/// All that a plan knows about one of its tensors.
struct MatrixForm {
  explicit MatrixForm(const Tensor& matrix)
      : rows(matrix.rows()), columns(matrix.columns()), stride(matrix.stride()), dtype(matrix.dtype()) {
    const uintptr_t address = reinterpret_cast<uintptr_t>(matrix.data()) | kAlignmentBytes;
    alignment_bytes = matrix ? static_cast<uint32_t>(address & -address) : 0;
  }
  auto operator<=>(const MatrixForm&) const = default;

  Owned<cublasLtMatrixLayout_t> transposed_layout() const {
    return make_owned(cublas_lt().create_layout, cublas_lt().destroy_layout,
                      dtype == DType::bf16 ? CUDA_R_16BF : CUDA_R_32F, columns, rows, stride);
  }

  int64_t rows;
  int64_t columns;
  int64_t stride;
  DType dtype;
  uint32_t alignment_bytes;
};

struct ProductForm {
  explicit ProductForm(const Matmul& product)
      : a(product.a),
        b(product.b),
        bias(product.bias),
        c(product.c),
        transpose_a(product.transpose_a),
        transpose_b(product.transpose_b) {}
  auto operator<=>(const ProductForm&) const = default;

  MatrixForm a, b, bias, c;
  bool transpose_a, transpose_b;
};

struct Plan {
  Plan(cublasLtHandle_t library, const ProductForm& form, const void* bias, uint64_t workspace_bytes)
      : description(make_owned(cublas_lt().create_description, cublas_lt().destroy_description, CUBLAS_COMPUTE_32F,
                               CUDA_R_32F)),
        a(form.a.transposed_layout()),
        b(form.b.transposed_layout()),
        c(form.c.transposed_layout()) {
    set<int32_t>(description, CUBLASLT_MATMUL_DESC_TRANSA, form.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N);
    set<int32_t>(description, CUBLASLT_MATMUL_DESC_TRANSB, form.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N);
    if (bias != nullptr) {
      set<uint32_t>(description, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
      set(description, CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);  // the search reads its alignment
    }

    const auto preference = make_owned(cublas_lt().create_preference, cublas_lt().destroy_preference);
    set(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace_bytes);
    // A product that is split along k keeps its parts in fp32 and adds them in a pass of their own.
    set<uint32_t>(preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
    set(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, form.b.alignment_bytes);
    set(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, form.a.alignment_bytes);
    set(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, form.c.alignment_bytes);
    set(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, form.c.alignment_bytes);

    std::array<cublasLtMatmulHeuristicResult_t, kProductVariants> suggestions{};
    int found = 0;
    const cublasStatus_t status =
        cublas_lt().find_algorithms(library, description.get(), b.get(), a.get(), c.get(), c.get(), preference.get(),
                                    kProductVariants, suggestions.data(), &found);
    if (status == CUBLAS_STATUS_SUCCESS) {
      for (const auto& suggestion : std::span(suggestions).first(found)) {
        if (suggestion.state == CUBLAS_STATUS_SUCCESS) algorithms.push_back(suggestion.algo);
      }
    } else if (bias == nullptr && status != CUBLAS_STATUS_NOT_SUPPORTED) {
      check_cublas(status, "choose an algorithm");
    }
  }

  Owned<cublasLtMatmulDesc_t> description;
  Owned<cublasLtMatrixLayout_t> a, b, c;
  std::vector<cublasLtMatmulAlgo_t> algorithms;  // the most promising first
};

}  // namespace

struct Products::State {
  cudaStream_t stream;
  void* workspace;
  int64_t workspace_bytes;
  const Choices& choices;
  Owned<cublasLtHandle_t> library;
  std::map<ProductForm, Plan> plans;
};

Products::Products(cudaStream_t stream, void* workspace, int64_t workspace_bytes, const Choices& choices)
    : state_(std::make_unique<State>(stream, workspace, workspace_bytes, choices,
                                     make_owned(cublas_lt().create, cublas_lt().destroy))) {}

Products::~Products() = default;

bool Products::multiply(const Matmul& product) {
  const ProductForm form(product);
  const void* bias = product.bias.data();
  const Plan& plan =
      state_->plans.try_emplace(form, state_->library.get(), form, bias, state_->workspace_bytes).first->second;
  if (plan.algorithms.empty()) {
    require(bias != nullptr, "cuBLASLt has no algorithm for the product of {} and {} into {}", product.a.text(),
            product.b.text(), product.c.text());
    return false;
  }

  if (bias != nullptr) set(plan.description, CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
  const auto variant = static_cast<size_t>(state_->choices.find(work_of(product)).value_or(0));
  const cublasLtMatmulAlgo_t& algorithm = plan.algorithms[variant < plan.algorithms.size() ? variant : 0];
  const float alpha = 1;
  const float beta = product.accumulate ? 1 : 0;
  check_cublas(
      cublas_lt().matmul(state_->library.get(), plan.description.get(), &alpha, product.b.data(), plan.b.get(),
                         product.a.data(), plan.a.get(), &beta, product.c.data(), plan.c.get(), product.c.data(),
                         plan.c.get(), &algorithm, state_->workspace, state_->workspace_bytes, state_->stream),
      "multiply matrices");
  return true;
}

}  // namespace kronika::kernels::cuda
