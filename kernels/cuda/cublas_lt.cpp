#include "kernels/cuda/cublas_lt.h"

#include <string>

#include "base/shared_library.h"

namespace kronika::kernels::cuda {

const CublasLt& cublas_lt() {
  static const CublasLt functions = [] {
    const SharedLibrary library("libcublasLt.so." + std::to_string(CUBLAS_VER_MAJOR),
                                "load the CUDA module, or add the folder of CUDA's libraries to LD_LIBRARY_PATH");
    return CublasLt{.version = KRONIKA_SYMBOL(library, cublasLtGetVersion),
                    .create = KRONIKA_SYMBOL(library, cublasLtCreate),
                    .destroy = KRONIKA_SYMBOL(library, cublasLtDestroy),
                    .status_string = KRONIKA_SYMBOL(library, cublasLtGetStatusString),
                    .create_layout = KRONIKA_SYMBOL(library, cublasLtMatrixLayoutCreate),
                    .destroy_layout = KRONIKA_SYMBOL(library, cublasLtMatrixLayoutDestroy),
                    .create_description = KRONIKA_SYMBOL(library, cublasLtMatmulDescCreate),
                    .destroy_description = KRONIKA_SYMBOL(library, cublasLtMatmulDescDestroy),
                    .set_description = KRONIKA_SYMBOL(library, cublasLtMatmulDescSetAttribute),
                    .create_preference = KRONIKA_SYMBOL(library, cublasLtMatmulPreferenceCreate),
                    .destroy_preference = KRONIKA_SYMBOL(library, cublasLtMatmulPreferenceDestroy),
                    .set_preference = KRONIKA_SYMBOL(library, cublasLtMatmulPreferenceSetAttribute),
                    .find_algorithms = KRONIKA_SYMBOL(library, cublasLtMatmulAlgoGetHeuristic),
                    .matmul = KRONIKA_SYMBOL(library, cublasLtMatmul)};
  }();
  return functions;
}

}  // namespace kronika::kernels::cuda
