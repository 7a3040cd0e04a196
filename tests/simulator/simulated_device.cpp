#include "tests/kernels/device.h"

namespace kronika::testing {

Device device_under_test() { return Device::cuda; }

}  // namespace kronika::testing
