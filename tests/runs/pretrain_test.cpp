#include "tests/runs/workspace.h"

namespace kronika::testing {
namespace fs = std::filesystem;
using ::testing::HasSubstr;
using Pretrain = Workspace;

TEST_F(Pretrain, LearnsFromTextToAFilledMask) {
  const Outcome outcome = pretrain("run", {"--steps", "300", "--evaluate-every", "100", "--learning-rate", "3e-3"});
  ASSERT_EQ(outcome.status, 0) << outcome.errors;
  EXPECT_THAT(outcome.errors, HasSubstr("only 300 updates"));
  const auto losses = metric("run", "loss");
  ASSERT_EQ(losses.size(), 300);
  EXPECT_LT(losses.back(), losses.front() - 1);
  EXPECT_EQ(metric("run", "validation_perplexity").size(), 3);
  EXPECT_NEAR(metric("run", "validation_loss").back(), metric("run", "validation_loss_by_frequency").back(), 0.5);

  const Outcome filled =
      run_kronika({"fill-mask", "--model", scratch / "run/model", "Starosta <mask> Novák", "--json"});
  EXPECT_THAT(filled.output,
              ::testing::MatchesRegex(R"(\[(\{"id":[0-9]+,"probability":0\.[0-9]+,"token":"[^}]*"\},?){5}\])"
                                      "\n"));
  expect_refusal(run_kronika({"fill-mask", "--model", scratch / "run/model", "Starosta"}), 2, "no <mask>");
  expect_refusal(run_kronika({"fill-mask", "--model", scratch / "run/model", std::string(900, '7') + "<mask>"}), 1,
                 "512 at most");
  expect_refusal(run_kronika({"fill-mask", "--model", scratch / "run", "<mask>"}), 1, "this is a run folder");
}

TEST_F(Pretrain, TheSameSeedGivesTheSameBytes) {
  for (const std::string precision : {"fp32", "bf16"}) {
    const Words flags{"--threads", "2", "--precision", precision, "--steps", "6"};
    const std::string first = finish("a" + precision, flags);
    EXPECT_EQ(finish("b" + precision, flags), first);
    EXPECT_NE(finish("c" + precision, flags + Words{"--seed", "1"}), first);
  }
}

TEST_F(Pretrain, ItsConfigYamlRepeatsTheRun) {
  const std::string first = finish("first", {"--dropout", "0.2", "--seed", "5"});
  EXPECT_THAT(read_file(scratch / "first/config.yaml"), ::testing::ContainsRegex("data_hash: \"?[0-9a-f]{16}"));
  ASSERT_EQ(run_kronika({"pretrain", scratch / "first/config.yaml", "-o", scratch / "second"}).status, 0);
  EXPECT_EQ(weights("second"), first);
}

TEST_F(Pretrain, BadInputIsRefusedInOneLineBeforeAnyWork) {
  expect_refusal(pretrain("run", {"--data", scratch / "absent"}), 1, "absent");
  expect_refusal(pretrain("run", {"--lerning-rate", "1"}), 2, "did you mean --learning-rate?");
  expect_refusal(pretrain("run", {"--batch-size", "0"}), 2, "--batch-size: must be at least 1");
  expect_refusal(pretrain("run", {"--dropout", "1"}), 2, "--dropout");
  expect_refusal(pretrain("run", {"--preset", "huge"}), 2, "not one of tiny, mini");
  expect_refusal(pretrain("run", {"--hidden-size", "100"}), 2, "multiples of 8");
  expect_refusal(pretrain("run", {"--device", "cuda", "--precision", "fp32"}), 2, "bf16 only");
  expect_refusal(pretrain("run", {"--device", "cuda"}, {"CUDA_VISIBLE_DEVICES="}), 1, "no GPU can be used");
  expect_refusal(run_kronika({"pretrain", scratch.write("bad.yaml", "seed: 1\nepoks: 3\n")}), 2,
                 "bad.yaml:2: epoks: unknown key");
  expect_refusal(run_kronika({"pretrain", "-o", scratch / "run"}), 2, "--data is missing");
  const Words plain{"pretrain", "--data", scratch / "data", "-o", scratch / "run"};
  const Path short_model = scratch.write("short.json", R"({"max_position_embeddings": 40})");
  expect_refusal(run_kronika(plain + Words{"--model-config", short_model}), 1, "40 positions allow 38");
  expect_refusal(run_kronika(plain, {"PBS_NGPUS=4", "CUDA_VISIBLE_DEVICES="}), 1, "the GPU cannot be used");
  EXPECT_FALSE(fs::exists(scratch / "run"));
}

TEST_F(Pretrain, DataWithAnyFileMissingOrCutShortIsRefused) {
  for (const auto& entry : fs::directory_iterator(scratch / "data")) {
    if (!entry.is_regular_file()) continue;
    SCOPED_TRACE(entry.path());
    const Path copy = scratch / "copy" / fs::relative(entry, scratch / "data");
    fs::copy(scratch / "data", scratch / "copy", fs::copy_options::recursive | fs::copy_options::overwrite_existing);
    fs::resize_file(copy, entry.file_size() / 2);
    expect_refusal(pretrain("run", {"--data", scratch / "copy"}), 1, "copy");
    fs::remove(copy);
    expect_refusal(pretrain("run", {"--data", scratch / "copy"}), 1, "copy");
  }
  fs::remove(scratch / "data/tokenizer/tokenizer.json");
  fs::remove(scratch / "data/tokenizer/merges.txt");
  expect_refusal(pretrain("run"), 1, "merges.txt");
  EXPECT_FALSE(fs::exists(scratch / "run"));
}

TEST_F(Pretrain, AnExistingResultIsNeverOverwritten) {
  finish("run");
  const auto written = fs::last_write_time(scratch / "run/model/model.safetensors");
  expect_refusal(pretrain("run"), 0, "this run is finished");
  expect_refusal(pretrain("run", {"--seed", "1"}), 1, "seed was 0, now 1");
  fs::remove_all(scratch / "run/checkpoints");
  expect_refusal(pretrain("run"), 1, "would be overwritten");
  EXPECT_EQ(fs::last_write_time(scratch / "run/model/model.safetensors"), written);
}

TEST_F(Pretrain, GoesOnFromAModelOnlyWithItsOwnTokenizer) {
  finish("base");
  const Words from{"pretrain", "--from", scratch / "base/model", "--steps", "2", "--device", "cpu", "--threads", "1"};
  ASSERT_EQ(run_kronika(from + Words{"--data", scratch / "data", "-o", scratch / "more"}).status, 0);
  EXPECT_NEAR(metric("more", "validation_loss").front(), metric("base", "validation_loss").back(), 1e-3);
  EXPECT_EQ(metric("more", "step").front(), 0);
  EXPECT_THAT(read_file(scratch / "more/config.yaml"), HasSubstr("learning_rate: 3e-05"));

  run_kronika({"tokenizer", "train", scratch / "corpus.txt", "--vocab-size", "329", "-o", scratch / "other-tok"});
  run_kronika({"prepare", scratch / "corpus.txt", "--tokenizer", scratch / "other-tok", "--length", "40", "-o",
               scratch / "other"});
  expect_refusal(run_kronika(from + Words{"--data", scratch / "other", "-o", scratch / "wrong"}), 1,
                 "another tokenizer");
}

TEST_F(Pretrain, ADivergingRunEndsWithAMessageAndNoModel) {
  const Outcome outcome = pretrain("run", {"--learning-rate", "1e30", "--checkpoint-every", "1"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.errors, HasSubstr("is skipped"));
  EXPECT_THAT(outcome.errors, HasSubstr("lower --learning-rate"));
  EXPECT_FALSE(checkpoints("run").empty());
  EXPECT_FALSE(fs::exists(scratch / "run/model"));
}

TEST_F(Pretrain, TheBenchmarkPrintsItsSetUp) {
  const Outcome outcome = run_kronika({"bench", "pretrain", "--layers", "1", "--hidden-size", "32", "--vocab-size",
                                       "99", "--length", "24", "--device", "cpu", "--threads", "1", "--json"});
  EXPECT_THAT(
      outcome.output,
      ::testing::ContainsRegex(R"("tokens_per_second":[1-9].*"dropout":0.1,"batch_size":8,"micro_batch_size":[48])"));
}

}  // namespace kronika::testing
