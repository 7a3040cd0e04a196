#include "tests/kernels/device.h"
#include "tests/kernels/verify.h"

namespace kronika::testing {

Device device_under_test() { return Device::cpu; }

// These take minutes and gigabytes on a processor, so they wait for --gtest_also_run_disabled_tests.
KRONIKA_TEST_KERNELS(DISABLED_Model, Size::model);
KRONIKA_TEST_KERNELS(DISABLED_Huge, Size::huge);

}  // namespace kronika::testing
