#include "tests/runs/entity_workspace.h"

namespace kronika::testing {

using SimulatedEntities = EntityWorkspace;

TEST_F(SimulatedEntities, EveryHeadTrainsAndTagsAsOnTheCpu) {
  for (const std::string head : {"softmax", "crf", "span"}) {
    const Words flags{"--head", head, "--steps", "5", "--warmup", "0"};
    command = kronika_command({});
    finetune("cpu-" + head, flags);
    const double learnt = finetune("learnt-" + head, {"--head", head, "--epochs", "20"});
    command = {"env", "XDG_CACHE_HOME=" + (scratch / "cache").string(), KRONIKA_SIMULATED_PROGRAM};
    finetune(head, flags + Words{"--device", "cuda"});
    EXPECT_THAT(metric(head, "loss"), ::testing::Pointwise(::testing::DoubleNear(0.02), metric("cpu-" + head, "loss")));

    const Words evaluate{"evaluate", "--model", scratch / ("learnt-" + head) / "model", scratch / "dev.conll",
                         "--json"};
    EXPECT_EQ(learnt, 1);
    EXPECT_EQ(f1_of(Process(command + evaluate + Words{"--device", "cuda"}).wait()), 1) << head;
  }
}

}  // namespace kronika::testing
