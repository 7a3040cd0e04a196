#include <iostream>

#include "tests/kernels/device.h"
#include "tests/kernels/verify.h"

namespace kronika::testing {

Device device_under_test() { return Device::cuda; }

KRONIKA_TEST_KERNELS(Model, Size::model);
KRONIKA_TEST_KERNELS(Huge, Size::huge);

}  // namespace kronika::testing

int main(int count, char** arguments) {
  constexpr int kSkipped = 77;
  ::testing::InitGoogleTest(&count, arguments);
  const kronika::GpuSurvey survey = kronika::survey_gpus();
  if (!survey.gpus.empty()) return RUN_ALL_TESTS();
  std::cout << "no GPU can be used: " << survey.problem << '\n';
  return survey.broken ? 1 : kSkipped;
}
