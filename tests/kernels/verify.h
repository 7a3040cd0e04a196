#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "tests/kernels/cases/cases.h"

namespace kronika::testing {

/// Does `work` twice from the same memory, the second time as a recorded graph, and lists how it breaks the contract of
/// `operation`: results off the reference, other bytes changed, or two different outcomes.
std::vector<std::string> find_faults(const Operation& operation, const Workbench& workbench,
                                     const std::function<void()>& work);

struct Trial {
  Case description;
  DType dtype = DType::bf16;
};
void PrintTo(const Trial& trial, std::ostream* output);

/// The cases of one size that suit the device under test, in each of its types.
std::vector<Trial> trials(Size size);

/// Runs trials on the device under test. They share a context, so each finds the workspace as another left it.
class Kernel : public ::testing::TestWithParam<Trial> {
 public:
  static void SetUpTestSuite();
  static void TearDownTestSuite();

 protected:
  static inline std::unique_ptr<kernels::Context> context;
};

/// Instantiates the test under `prefix`, with names such as Small/Kernel.MatchesReference/Gelu_in_place_bf16.
#define KRONIKA_TEST_KERNELS(prefix, size) \
  INSTANTIATE_TEST_SUITE_P(prefix, Kernel, ::testing::ValuesIn(trials(size)), ::testing::PrintToStringParamName())

}  // namespace kronika::testing
