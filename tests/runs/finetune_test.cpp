#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <csignal>

#include "tensor/safetensors.h"
#include "tests/runs/entity_workspace.h"

namespace kronika::testing {
using ::testing::HasSubstr;

struct Finetune : EntityWorkspace {
  Outcome tag(const std::string& name, const std::string& text, const Words& more = {"--highlight"}) {
    return run_kronika(Words{"tag", "--model", scratch / name / "model", scratch.write("page.txt", text)} + more);
  }
  std::vector<float> tensor(const std::string& name, const std::string& key) {
    const Tensor values = read_safetensors(scratch / name / "model/model.safetensors").tensors.at(key);
    return {values.data<float>(), values.data<float>() + values.count()};
  }
};

TEST_F(Finetune, EachFlatHeadLearnsAndTagsTheOriginalText) {
  for (const Words& flags : {Words{"--head", "softmax"}, {"--head", "crf"}, {"--label-subwords", "all"}}) {
    EXPECT_EQ(finetune(flags[1], flags), 1) << flags[1];
    EXPECT_EQ(tag(flags[1], "v  Marie\tTichá do Lhota.").output, "v  [Marie\tTichá](PER) do [Lhota](LOC).\n");
  }
  EXPECT_THAT(tag("crf", "v Marie Tichá do Lhota.", {"--format", "jsonl"}).output,
              ::testing::ContainsRegex(R"("start": ?17, ?"end": ?22, ?"label": ?"LOC", ?"text": ?"Lhota", ?"score")"));
  EXPECT_EQ(f1_of(run_kronika({"evaluate", "--model", scratch / "crf/model", scratch / "dev.conll", "--json"})), 1);
}

TEST_F(Finetune, EveryPrecisionTagsAndInt8DoesNotTrain) {
  finetune("run");
  for (const char* precision : {"fp32", "bf16", "int8"}) {
    const Words evaluating{"evaluate", "--model", scratch / "run/model", scratch / "dev.conll", "--json"};
    EXPECT_EQ(f1_of(run_kronika(evaluating + Words{"--precision", precision})), 1) << precision;
  }
  expect_refusal(run_kronika(finetuning("other", {"--precision", "int8"})), 2, "int8 only tags and evaluates");
  expect_refusal(tag("run", "a", {"--precision", "int8", "--device", "cuda"}), 2, "drop --precision int8");
}

TEST_F(Finetune, TaggingRefusesWeightsThatAreNotFinite) {
  finetune("run");
  const Path path = scratch / "run/model/model.safetensors";
  std::filesystem::rename(path, scratch / "sound.safetensors");
  for (const std::string name : {"roberta.embeddings.word_embeddings.weight", "classifier.bias",
                                 "roberta.encoder.layer.0.attention.self.value.weight"}) {
    TensorFile content = read_safetensors(scratch / "sound.safetensors");
    Tensor& weight = content.tensors.at(name);
    weight = Tensor::host(DType::fp32, weight.shape());
    weight.span<float>().front() = INFINITY;
    std::filesystem::remove(path);
    File file = File::create(path);
    write_safetensors(content, file);
    expect_refusal(tag("run", "Lhota"), 1, name + " holds infinite or NaN values");
  }
}

TEST_F(Finetune, NestedDataGetsTheSpanHeadWithSeveralLabelsOnOneSpan) {
  EXPECT_EQ(finetune("run", {"--epochs", "25"}, ".txt"), 1);
  EXPECT_THAT(
      tag("run", "v Jan Novák do Praha.").output,
      ::testing::MatchesRegex(R"(v \[\[Jan\]\(pf\) \[Novák\]\(ps\)\]\(P\) do \[\[Praha\]\((gu|ic)\)\]\((gu|ic)\)\.)"
                              "\n"));
  expect_refusal(run_kronika(finetuning("flat", {"--head", "crf"}, ".txt")), 2,
                 "use --head span or --labels outermost");
}

TEST_F(Finetune, AnEntityAtWord600IsFoundAndScored) {
  std::string sentence;
  for (int word = 0; word < 600; ++word) sentence += "na O\n";
  const Path corpus = scratch.write("long.conll", "a O\n\n" + sentence + "Jan B-PER\nNovák I-PER\n\na O\n");
  finetune("run", {"--max-length", "16"});
  EXPECT_EQ(f1_of(run_kronika({"evaluate", "--model", scratch / "run/model", corpus, "--json"})), 1);
}

TEST_F(Finetune, StoppedAndResumedItGivesTheSameBytesAndOnTwoRanksTheSameLosses) {
  const Words flags{"--head", "crf", "--epochs", "30", "--freeze-epochs", "1", "--precision", "fp32"};
  finetune("unbroken", flags);
  Process process(command + finetuning("run", flags));
  await_steps(process, "run", 2);
  kill(process.id(), SIGTERM);
  ASSERT_EQ(process.wait().status, 75);
  expect_refusal(run_kronika(finetuning("run", flags + Words{"--train", scratch / "dev.conll"})), 1, "train was");
  finetune("run", flags);
  EXPECT_EQ(weights("run"), weights("unbroken"));

  EXPECT_EQ(finetune("ranks", flags + Words{"--ranks", "2"}), 1);
  const auto early = [this](const char* name) {
    std::vector<double> losses = metric(name, "loss");
    losses.resize(40);
    return losses;
  };
  EXPECT_THAT(early("ranks"), ::testing::Pointwise(::testing::DoubleNear(1e-3), early("unbroken")));
  EXPECT_EQ(metric("ranks", "validation_f1").front(), metric("unbroken", "validation_f1").front());
}

TEST_F(Finetune, AFrozenEncoderStaysAndUnusedEmbeddingsOnlyDecay) {
  const std::string table = "roberta.embeddings.word_embeddings.weight";
  finetune("frozen", {"--epochs", "2", "--freeze-epochs", "2"});
  for (const std::string& key : {table, std::string("roberta.encoder.layer.0.output.dense.weight")}) {
    EXPECT_EQ(tensor("frozen", key), tensor("base", key)) << key;
  }
  finetune("thawed", {"--steps", "10", "--evaluate-every", "10", "--warmup", "0", "--schedule", "constant",
                      "--weight-decay", "2"});
  constexpr size_t kMaskRow = size_t{4} * 32;
  EXPECT_NEAR(tensor("thawed", table)[kMaskRow] / tensor("base", table)[kMaskRow], std::pow(1 - 5e-3 * 2, 10), 1e-5);
}

TEST_F(Finetune, PatienceEndsTheRunAndTheBestEpochIsTheModel) {
  finetune("run", {"--epochs", "60", "--warmup", "0", "--patience", "2"});
  const std::vector<double> scores = metric("run", "validation_f1");
  const auto best = std::ranges::max_element(scores);
  EXPECT_EQ(scores.end() - best, 3);
  const Path checkpoint =
      scratch / "run/checkpoints" / fmt::format("step-{:08}.safetensors", 12 * (best - scores.begin() + 1));
  EXPECT_EQ(read_safetensors(checkpoint).tensors.at("weight/classifier.bias").data<float>()[0],
            tensor("run", "classifier.bias")[0]);
}

TEST_F(Finetune, ASecondStageKeepsTheHeadOnlyForTheSameLabels) {
  finetune("first");
  const Words still{"--model", scratch / "first/model", "--steps", "1"};  // the first step's learning rate is 0
  EXPECT_EQ(finetune("same", still), 1);
  EXPECT_LT(finetune("other", still + Words{"--labels", "PER=a,LOC=b"}), 1);
  EXPECT_EQ(finetune("trained", {"--model", scratch / "first/model", "--labels", "PER=a,LOC="}), 1);
}

TEST_F(Finetune, SeveralCorporaNeedAMapAndAreReportedOnTheirOwn) {
  const std::string nested = scratch / "train.txt";
  expect_refusal(run_kronika(finetuning("run", {"--train", scratch / "train.conll", nested})), 2, "map them");
  const std::string map = "::P=PER,gu=LOC,*=";
  const Outcome outcome = run_kronika(finetuning(
      "run", {"--train", scratch / "train.conll", nested + map, "--test", scratch / "dev.conll", nested + map}));
  EXPECT_EQ(f1_of(outcome), 1);
  EXPECT_THAT(outcome.errors, HasSubstr("train.txt: 48 test sentences also occur in training"));
  EXPECT_THAT(read_file(scratch / "run/scores.json"),
              ::testing::ContainsRegex("\"corpora\".*dev.conll\".*train.txt\""));
}

TEST_F(Finetune, ContextIsUsedOnlyInKnownDocuments) {
  finetune("bag", {"--steps", "1"});
  EXPECT_THAT(read_file(scratch / "bag/config.yaml"), HasSubstr("context: 0"));
  expect_refusal(run_kronika(finetuning("wrong", {"--context", "8"})), 2, "--sentences-in-order");
  EXPECT_EQ(finetune("text", {"--sentences-in-order"}), 1);
  EXPECT_THAT(read_file(scratch / "text/config.yaml"), HasSubstr("context: 64"));
  EXPECT_EQ(tag("text", "a Praha. V Jan Novák se.").output.substr(0, 15), "a [Praha](LOC).");
  expect_refusal(tag("base", "Praha"), 1, "this model labels no entities");
}

}  // namespace kronika::testing
