#include <gtest/gtest.h>

#include "tests/simulator/simulator.h"
#include "tests/train/fixed_task.h"

namespace kronika::testing {

// Three steps take each shape through its eager run, its capture and a replay.
TEST(SimulatedStep, AgreesWithTheCpuInEveryGradientWithDropoutOn) {
  for (const int heads : {1, 2}) {
    // A card that the batch fills takes other paths than one that it does not.
    const simulator::ScopedSettings card({.multiprocessors = heads == 1 ? 1 : 84});
    nn::Config config = small_config(0.1);
    config.heads = heads;
    FixedTask task(config, random_samples({40, 1, 130, 17, 64}, config.vocab_size));
    const auto on = [&task](Device device, DType precision) {
      return probe(task, {.hardware = {device, precision, 1}, .steps = 3});
    };
    const Findings exact = on(Device::cpu, DType::fp32);
    const Findings rounded = on(Device::cpu, DType::bf16);
    const Findings simulated = on(Device::cuda, DType::bf16);

    // The tolerance is twice the error of the CPU's own bf16, and one rounding.
    const auto by_name = [&task](const Findings& findings) { return task.parameters().by_name(findings.gradients); };
    for (const auto& [name, expected] : by_name(exact)) {
      if (name.ends_with("key.bias")) continue;  // zero but for rounding, as softmax ignores a shift
      EXPECT_LT(relative_error(by_name(simulated).at(name), expected),
                2 * relative_error(by_name(rounded).at(name), expected) + 0x1p-9)
          << name;
    }
    EXPECT_LT(relative_error(simulated.weights, exact.weights), 2 * relative_error(rounded.weights, exact.weights));
    for (size_t step = 0; step < 3; ++step) {
      EXPECT_NEAR(simulated.steps[step].loss, exact.steps[step].loss, 0x1p-9 * exact.steps[step].loss);
    }
  }
}

}  // namespace kronika::testing
