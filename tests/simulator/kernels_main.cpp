#include <gtest/gtest.h>

#include "tests/kernels/device.h"
#include "tests/kernels/verify.h"
#include "tests/simulator/simulator.h"

kronika::Device kronika::testing::device_under_test() { return Device::cuda; }

namespace kronika::testing {
// These take minutes on the simulator, so they wait for --gtest_also_run_disabled_tests.
KRONIKA_TEST_KERNELS(DISABLED_Model, Size::model);
}  // namespace kronika::testing

namespace {

class NoBankConflicts : public testing::Environment {
  void TearDown() override { EXPECT_EQ(kronika::simulator::counters().bank_conflicts, 0); }
};

}  // namespace

int main(int count, char** arguments) {
  testing::InitGoogleTest(&count, arguments);
  testing::AddGlobalTestEnvironment(new NoBankConflicts);
  return RUN_ALL_TESTS();
}
