#include "tests/kernels/verify.h"

namespace kronika::testing {

KRONIKA_TEST_KERNELS(Small, Size::small);

}  // namespace kronika::testing
