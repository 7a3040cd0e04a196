#pragma once

#include "tensor/device.h"

namespace kronika::testing {

/// Each program that links kronika_kernel_tests defines this.
Device device_under_test();

}  // namespace kronika::testing
