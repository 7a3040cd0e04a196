#include "tests/kernels/cases/cases.h"

namespace kronika::testing {

std::vector<DType> Case::dtypes(Device device) const {
  if (cpu_only && device != Device::cpu) return {};
  if (!has_activations) return {DType::fp32};
  if (device == Device::cpu && size != Size::huge) return {DType::fp32, DType::bf16};
  return {DType::bf16};
}

std::vector<Case> all_cases(int64_t tokens) {
  Catalogue catalogue(tokens);
  add_matmul_cases(catalogue);
  add_attention_cases(catalogue);
  add_row_cases(catalogue);
  add_lookup_cases(catalogue);
  add_flat_cases(catalogue);
  add_head_cases(catalogue);
  add_fused_cases(catalogue);
  return catalogue.cases();
}

}  // namespace kronika::testing
