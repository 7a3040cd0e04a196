// The functions of cuBLASLt that kronika calls. They accept only what the library's reference promises to work.

#include "kernels/cuda/cublas_lt.h"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "tests/simulator/memory.h"
#include "tests/simulator/product.h"
#include "tests/simulator/refusal.h"
#include "tests/simulator/runtime.h"
#include "tests/simulator/simulator.h"

using namespace kronika::simulator;

struct cublasLtContext {};

namespace {

constexpr cublasStatus_t kInvalid = CUBLAS_STATUS_INVALID_VALUE;
constexpr cublasStatus_t kUnsupported = CUBLAS_STATUS_NOT_SUPPORTED;
constexpr int kVectorBytes = 16;
constexpr uint64_t kMaxWorkspaceBytes = 64 << 10;

struct Layout {
  cudaDataType type;
  int64_t rows;
  int64_t columns;
  int64_t leading;
  int32_t order = CUBLASLT_ORDER_COL;

  bool operator==(const Layout&) const = default;
  MatrixView view(const void* data, int32_t operation = CUBLAS_OP_N) const {
    MatrixView result{static_cast<std::byte*>(const_cast<void*>(data)), type, rows, columns, 1, leading};
    if (order == CUBLASLT_ORDER_ROW) std::swap(result.row_stride, result.column_stride);
    return operation == CUBLAS_OP_N ? result : result.transposed();
  }
};

struct Description {
  cublasComputeType_t compute_type;
  cudaDataType scale_type;
  int32_t operation_a = CUBLAS_OP_N;
  int32_t operation_b = CUBLAS_OP_N;
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void* bias = nullptr;
  int32_t bias_type = -1;
};

/// An algorithm relies on all that the preference promised, so it is stored as that preference.
struct Preference {
  uint64_t workspace_bytes = 0;
  std::array<uint32_t, 4> alignment_bytes = {256, 256, 256, 256};  // of A, B, C and D
  uint32_t reduction_schemes = CUBLASLT_REDUCTION_SCHEME_MASK;
};
static_assert(sizeof(Preference) <= sizeof(cublasLtMatmulAlgo_t));

thread_local std::string last_refusal;

cublasStatus_t call(const std::function<void()>& body) {
  try {
    body();
    return CUBLAS_STATUS_SUCCESS;
  } catch (const Refusal<cublasStatus_t>& refusal) {
    last_refusal = refusal.what();
    return refusal.status;
  }
}

template <class Object, class Handle>
cublasStatus_t create(Handle* handle, const Object& object) {
  *handle = reinterpret_cast<Handle>(new Object(object));
  return CUBLAS_STATUS_SUCCESS;
}

template <class Object>
cublasStatus_t destroy(void* handle) {
  delete static_cast<Object*>(handle);
  return CUBLAS_STATUS_SUCCESS;
}

template <class Object>
Object& as(void* handle) {
  refuse_unless(handle != nullptr, kInvalid, "a descriptor is null");
  return *static_cast<Object*>(handle);
}

template <class Value>
void set(Value& field, const void* value, size_t bytes) {
  refuse_unless(bytes == sizeof field, kInvalid, "the attribute has {} bytes, not {}", sizeof field, bytes);
  std::memcpy(static_cast<void*>(&field), value, bytes);
}

[[noreturn]] void refuse_attribute(int attribute) {
  throw Refusal(kUnsupported, "attribute {} is not simulated", attribute);
}

void check_layout(const Layout& layout, const Description& description) {
  const int64_t needed = layout.order == CUBLASLT_ORDER_COL ? layout.rows : layout.columns;
  refuse_unless(std::min(layout.rows, layout.columns) > 0 && std::max(layout.rows, layout.columns) <= INT32_MAX,
                kInvalid, "a matrix cannot be {} x {}", layout.rows, layout.columns);
  refuse_unless(layout.leading >= needed, kInvalid, "the leading dimension {} is below {}", layout.leading, needed);
  refuse_unless(layout.leading * layout.view(nullptr).element_bytes() % kVectorBytes == 0, kUnsupported,
                "the leading dimension {} is not a multiple of 16 bytes", layout.leading);
  refuse_unless(layout.order == CUBLASLT_ORDER_COL ||
                    (layout.order == CUBLASLT_ORDER_ROW && description.epilogue == CUBLASLT_EPILOGUE_DEFAULT),
                kUnsupported, "an epilogue needs column order");
}

void check_problem(const Description& description, const std::array<Layout, 4>& layouts) {
  const auto& [a, b, c, d] = layouts;
  refuse_unless(description.compute_type == CUBLAS_COMPUTE_32F && description.scale_type == CUDA_R_32F &&
                    a.type == CUDA_R_16BF && b.type == a.type && c.type == d.type &&
                    (d.type == CUDA_R_16BF || d.type == CUDA_R_32F),
                kUnsupported, "the types must be bf16 for A and B, bf16 or fp32 for both C and D, and fp32 for sums");
  for (const Layout& layout : layouts) check_layout(layout, description);
  const MatrixView left = a.view(nullptr, description.operation_a);
  const MatrixView right = b.view(nullptr, description.operation_b);
  refuse_unless(left.columns == right.rows && left.rows == d.rows && right.columns == d.columns && c.rows == d.rows &&
                    c.columns == d.columns,
                kInvalid, "the shapes of the matrices do not fit together");
  if (description.epilogue == CUBLASLT_EPILOGUE_DEFAULT) return;
  refuse_unless(description.epilogue == CUBLASLT_EPILOGUE_BIAS, kUnsupported, "only the bias epilogue is simulated");
  refuse_unless(description.bias_type == -1 || description.bias_type == d.type, kUnsupported,
                "the bias must have the type of D");
  refuse_unless(is_aligned(description.bias, kVectorBytes), kUnsupported, "the bias is misaligned");
}

bool has_algorithm(const Description& description) {
  return description.epilogue == CUBLASLT_EPILOGUE_DEFAULT || settings().epilogues == Epilogues::found;
}

void run(const Product& product, std::span<std::byte> workspace, const DeviceMemory& memory) {
  for (const MatrixView& matrix : {product.a, product.b, product.c, product.bias, product.d}) {
    refuse_unless(!matrix.data || memory.holds(matrix.data, matrix.extent_bytes()), cudaErrorIllegalAddress,
                  "a matrix of {} x {} does not lie within one allocation", matrix.rows, matrix.columns);
  }
  refuse_unless(workspace.empty() || memory.holds(workspace.data(), std::ssize(workspace)), cudaErrorIllegalAddress,
                "the workspace does not lie within one allocation");
  poison(workspace.first(std::min(workspace.size(), kMaxWorkspaceBytes)));
  compute(product);
}

}  // namespace

size_t cublasLtGetVersion() { return CUBLAS_VERSION; }
cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return create(handle, cublasLtContext{}); }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return destroy<cublasLtContext>(handle); }

const char* cublasLtGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_SUCCESS ? "success" : last_refusal.c_str();
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type, uint64_t rows,
                                          uint64_t columns, int64_t leading) {
  return create(layout, Layout{type, static_cast<int64_t>(rows), static_cast<int64_t>(columns), leading});
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) { return destroy<Layout>(layout); }

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout,
                                                cublasLtMatrixLayoutAttribute_t attribute, const void* value,
                                                size_t bytes) {
  return call([&] {
    if (attribute != CUBLASLT_MATRIX_LAYOUT_ORDER) refuse_attribute(attribute);
    set(as<Layout>(layout).order, value, bytes);
  });
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* description, cublasComputeType_t compute_type,
                                        cudaDataType_t scale_type) {
  return create(description, Description{compute_type, scale_type});
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t description) { return destroy<Description>(description); }

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t handle, cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, size_t bytes) {
  return call([&] {
    auto& description = as<Description>(handle);
    if (attribute == CUBLASLT_MATMUL_DESC_TRANSA) return set(description.operation_a, value, bytes);
    if (attribute == CUBLASLT_MATMUL_DESC_TRANSB) return set(description.operation_b, value, bytes);
    if (attribute == CUBLASLT_MATMUL_DESC_EPILOGUE) return set(description.epilogue, value, bytes);
    if (attribute == CUBLASLT_MATMUL_DESC_BIAS_POINTER) return set(description.bias, value, bytes);
    if (attribute == CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE) return set(description.bias_type, value, bytes);
    refuse_attribute(attribute);
  });
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
  return create(preference, Preference{});
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  return destroy<Preference>(preference);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t handle,
                                                    cublasLtMatmulPreferenceAttributes_t attribute, const void* value,
                                                    size_t bytes) {
  return call([&] {
    auto& preference = as<Preference>(handle);
    if (attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES) return set(preference.workspace_bytes, value, bytes);
    if (attribute == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK) return set(preference.reduction_schemes, value, bytes);
    const int matrix = attribute - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES;
    if (matrix < 0 || matrix > 3) refuse_attribute(attribute);
    set(preference.alignment_bytes[matrix], value, bytes);
  });
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t handle, cublasLtMatrixLayout_t a,
                                              cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c,
                                              cublasLtMatrixLayout_t d, cublasLtMatmulPreference_t preference,
                                              int requested, cublasLtMatmulHeuristicResult_t results[], int* count) {
  return call([&] {
    *count = 0;
    const auto& description = as<Description>(handle);
    refuse_unless(requested > 0, kInvalid, "no algorithm was requested");
    check_problem(description, {as<Layout>(a), as<Layout>(b), as<Layout>(c), as<Layout>(d)});
    if (!has_algorithm(description)) {
      return refuse_unless(settings().epilogues == Epilogues::none_found, kUnsupported, "no algorithm was found");
    }
    Preference algorithm = as<Preference>(preference);
    algorithm.workspace_bytes = std::min(algorithm.workspace_bytes, kMaxWorkspaceBytes);
    results[0] = {.workspaceSize = algorithm.workspace_bytes, .state = CUBLAS_STATUS_SUCCESS};
    std::memcpy(&results[0].algo, &algorithm, sizeof algorithm);
    *count = std::min(requested, 2);  // fewer than are asked for, as the real one may find
    std::fill_n(results + 1, *count - 1, results[0]);
  });
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t library, cublasLtMatmulDesc_t handle, const void* alpha, const void* a,
                              cublasLtMatrixLayout_t a_layout, const void* b, cublasLtMatrixLayout_t b_layout,
                              const void* beta, const void* c, cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t* chosen, void* workspace,
                              size_t workspace_bytes, cudaStream_t stream) {
  return call([&] {
    refuse_unless(library != nullptr, CUBLAS_STATUS_NOT_INITIALIZED, "the handle is null");
    const auto& description = as<Description>(handle);
    const std::array layouts{as<Layout>(a_layout), as<Layout>(b_layout), as<Layout>(c_layout), as<Layout>(d_layout)};
    check_problem(description, layouts);
    refuse_unless(has_algorithm(description), kUnsupported, "no algorithm has this epilogue");

    Preference algorithm;
    if (chosen) std::memcpy(static_cast<void*>(&algorithm), chosen, sizeof algorithm);
    const std::array<const void*, 4> pointers{a, b, c, d};
    for (int matrix = 0; matrix < 4; ++matrix) {
      const uint32_t promised = algorithm.alignment_bytes[matrix];
      refuse_unless(promised > 0, kInvalid, "the algorithm did not come from the heuristic");
      refuse_unless(is_aligned(pointers[matrix], promised), kUnsupported,
                    "{} is not aligned to the {} bytes that the preference promised", "ABCD"[matrix], promised);
    }
    refuse_unless(is_aligned(workspace, 256) && workspace_bytes >= algorithm.workspace_bytes, kInvalid,
                  "the workspace is misaligned or too small");
    refuse_unless(d != a && d != b && (d != c || layouts[2] == layouts[3]), kInvalid, "D overlaps another matrix");

    Product product{.alpha = *static_cast<const float*>(alpha),
                    .beta = *static_cast<const float*>(beta),
                    .a = layouts[0].view(a, description.operation_a),
                    .b = layouts[1].view(b, description.operation_b),
                    .d = layouts[3].view(d)};
    const bool biased = description.epilogue == CUBLASLT_EPILOGUE_BIAS;
    refuse_unless(a && b && d && (c || product.beta == 0) && (description.bias || !biased), kInvalid,
                  "a matrix or the bias is null");
    if (product.beta != 0) product.c = layouts[2].view(c);
    if (biased) product.bias = Layout{product.d.type, product.d.rows, 1, 0}.view(description.bias);

    const std::span scratch(static_cast<std::byte*>(workspace), workspace_bytes);
    const cudaError_t status = queue_work(stream, "cublasLtMatmul", std::bind_front(run, product, scratch));
    refuse_unless(status == cudaSuccess, CUBLAS_STATUS_EXECUTION_FAILED, "{}", cudaGetErrorString(status));
  });
}

const kronika::kernels::cuda::CublasLt& kronika::kernels::cuda::cublas_lt() {
  static constexpr CublasLt kFunctions{.version = cublasLtGetVersion,
                                       .create = cublasLtCreate,
                                       .destroy = cublasLtDestroy,
                                       .status_string = cublasLtGetStatusString,
                                       .create_layout = cublasLtMatrixLayoutCreate,
                                       .destroy_layout = cublasLtMatrixLayoutDestroy,
                                       .create_description = cublasLtMatmulDescCreate,
                                       .destroy_description = cublasLtMatmulDescDestroy,
                                       .set_description = cublasLtMatmulDescSetAttribute,
                                       .create_preference = cublasLtMatmulPreferenceCreate,
                                       .destroy_preference = cublasLtMatmulPreferenceDestroy,
                                       .set_preference = cublasLtMatmulPreferenceSetAttribute,
                                       .find_algorithms = cublasLtMatmulAlgoGetHeuristic,
                                       .matmul = cublasLtMatmul};
  return kFunctions;
}
