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

TEST_F(SimulatedEntities, TwoCardsTagAnArchiveInOrder) {
  finetune("ner");
  // Spaces fill the groups that go to the cards in turn, and cost the simulator nothing.
  for (const char name : {'a', 'b', 'c', 'd'}) {
    scratch.write(std::string("pages/") + name + ".txt",
                  "v Jan Novák se" + std::string(1 << 20, ' ') + (name < 'c' ? "Praha" : "a"));
  }
  const Words tag{"tag", scratch / "pages", "--model", scratch / "ner/model", "--format", "conll", "--device"};
  const Outcome on_cards =
      Process(Words{KRONIKA_SIMULATED_PROGRAM} + tag + Words{"cuda"}, {"KRONIKA_SIMULATED_CARDS=2"}).wait();
  EXPECT_THAT(on_cards.output, ::testing::HasSubstr("Praha\tB-LOC")) << on_cards.errors;
  EXPECT_EQ(on_cards.output, run_kronika(tag + Words{"cpu"}).output);
}

}  // namespace kronika::testing
