#include "nn/model_folder.h"

#include "tests/support/scratch.h"
#include "tests/train/fixed_task.h"

namespace kronika::testing {

struct ModelFolder : ::testing::Test {
  Tensor save_and_read(std::optional<Random> new_head = std::nullopt) {
    task.write_model(scratch.path(), named);
    return nn::read_weights(scratch.path(), nn::read_model_config(scratch.path()), task.parameters(), new_head);
  }
  nn::Config config_from(std::string_view json) { return nn::Config::read(scratch.write("config.json", json)); }

  Scratch scratch;
  FixedTask task{small_config(0.1), {}};
  Tensor weights = task.first_weights(Random(3));
  std::map<std::string, Tensor> named = task.parameters().by_name(weights);
};

TEST_F(ModelFolder, OldNormNamesAndASparePoolerLoad) {
  named["roberta.embeddings.LayerNorm.gamma"] = named.extract("roberta.embeddings.LayerNorm.weight").mapped();
  named["roberta.pooler.dense.bias"] = Tensor::host(DType::fp32, {64});
  EXPECT_EQ(relative_error(save_and_read(), weights), 0);
  EXPECT_EQ(nn::read_model_config(scratch.path()).describe(), task.config().describe());
}

TEST_F(ModelFolder, OnlyAHeadMayBeMissingAndOnlyForTraining) {
  named.erase("lm_head.dense.weight");
  EXPECT_ERROR(save_and_read(), "lm_head.dense.weight is missing");
  EXPECT_EQ(relative_error(save_and_read(Random(3)), weights), 0);
  named.erase("roberta.encoder.layer.1.attention.self.key.bias");
  EXPECT_ERROR(save_and_read(Random(3)), "key.bias is missing");
}

TEST_F(ModelFolder, AQuantisedWeightIsRefusedByName) {
  task.write_model(scratch.path(), named);
  std::string bytes = read_file(scratch / "model.safetensors");
  scratch.write("model.safetensors", bytes.replace(bytes.find("\"F32\""), 5, " \"I8\""));
  EXPECT_ERROR(nn::read_weights(scratch.path(), task.config(), task.parameters(), Random(0)),
               "lm_head.bias has the type I8");
}

TEST_F(ModelFolder, AWrongShapeIsNamed) {
  named["lm_head.bias"] = Tensor::host(DType::fp32, {100});
  EXPECT_ERROR(save_and_read(), "lm_head.bias has the shape [100], but config.json gives it [101]");
}

TEST_F(ModelFolder, RobertasPositionsStartAfterThePaddingId) {
  EXPECT_EQ(config_from(R"({"model_type": "roberta", "max_position_embeddings": 512})").max_length(), 510);
  EXPECT_EQ(config_from(R"({"model_type": "camembert", "pad_token_id": 5})").first_position(), 6);
  EXPECT_EQ(config_from(R"({"model_type": "bert", "max_position_embeddings": 512})").max_length(), 512);
}

TEST_F(ModelFolder, WhatIsUnsupportedIsRefusedByName) {
  EXPECT_ERROR(config_from(R"({"model_type": "gpt2"})"), "config.json: model_type \"gpt2\" is not supported");
  EXPECT_ERROR(config_from(R"({"hidden_act": "relu"})"), "hidden_act \"relu\" is not supported");
  EXPECT_ERROR(config_from(R"({"hidden_size": 128})"), "does not divide among 12 attention heads");
  EXPECT_ERROR(config_from(R"({"num_hidden_layers": 0})"), "num_hidden_layers must be from 1");
  EXPECT_ERROR(config_from(R"({"num_hidden_layers": 2.5})"), "num_hidden_layers cannot be 2.5");
  EXPECT_ERROR(config_from(R"({"hidden_size": 1)"), "cut-short JSON");
}

}  // namespace kronika::testing
