#include "tensor/weight_files.h"

#include "tensor/values.h"
#include "tests/support/scratch.h"

namespace kronika {

struct WeightFiles : ::testing::Test {
  static Path sample(const char* name) { return testing::source_path("tests/tensor/samples") / name; }
  static std::vector<float> values(const Tensor& tensor) {
    std::vector<float> result(tensor.count());
    widen_to_fp32(tensor, result);
    return result;
  }
  /// Reads the sample of the older format, with one piece of it replaced.
  void read_changed(std::string_view piece, std::string_view replacement) const {
    std::string bytes = read_file(sample("legacy.bin"));
    read_weight_file(scratch.write("changed.bin", bytes.replace(bytes.find(piece), piece.size(), replacement)));
  }

  testing::Scratch scratch;
};

TEST_F(WeightFiles, EveryFormatGivesTheSameTensors) {
  for (const char* name : {"zip.bin", "legacy.bin", "protocol4.bin", "sample.safetensors"}) {
    SCOPED_TRACE(name);
    const TensorFile content = read_weight_file(sample(name));
    EXPECT_THAT(values(content.tensors.at("matrix")), ::testing::ElementsAre(0, 1, 2, 3, 4, 5));
    EXPECT_THAT(values(content.tensors.at("transposed")), ::testing::ElementsAre(0, 3, 1, 4, 2, 5));
    EXPECT_THAT(values(content.tensors.at("row")), ::testing::ElementsAre(3, 4, 5));
    EXPECT_THAT(values(content.tensors.at("half")), ::testing::ElementsAre(0, 1, 2, 3, 4, 5));
    EXPECT_THAT(values(content.tensors.at("brain")), ::testing::ElementsAre(0, 2, 3, 5));
    EXPECT_EQ(content.tensors.at("brain").text(), "bf16 [2, 2]");
    EXPECT_EQ(content.tensors.at("positions").text(), "int64 [1, 3]");
    EXPECT_TRUE(content.skipped.contains("flags"));
  }
}

TEST_F(WeightFiles, APytorchFileThatIsCutShortIsRefused) {
  for (const char* name : {"zip.bin", "legacy.bin"}) {
    const std::string bytes = read_file(sample(name));
    for (size_t size = 0; size < bytes.size(); size += 13) {
      EXPECT_ERROR(read_weight_file(scratch.write("short.bin", bytes.substr(0, size))), "cut short");
    }
  }
}

TEST_F(WeightFiles, APickleOfAnythingButTensorsIsRefused) {
  EXPECT_ERROR(read_changed("collections\nOrderedDict", "builtins\nprint"), "names \"builtins.print\"");
  EXPECT_ERROR(read_changed("ccollections", "icollections"), "the operation 0x69");
  EXPECT_ERROR(read_changed("torch._utils\n_rebuild_tensor_v2", "collections\nOrderedDict"), "is not a tensor");
  EXPECT_ERROR(read_weight_file(scratch.write("plain.bin", "\x80\x02}.")), "not written by torch.save");
}

TEST_F(WeightFiles, ATensorCannotClaimMoreThanTheFileHolds) {
  using namespace std::string_literals;
  const std::string sizes = "K\x02K\x03\x86";
  EXPECT_ERROR(read_changed(sizes, "K\x03K\x03\x86"), "\"matrix\" reaches beyond its data");
  EXPECT_ERROR(read_changed(sizes, "J\xff\xff\xff\xffK\x03\x86"), "\"matrix\" reaches beyond its data");
  const std::string bytes = read_file(sample("legacy.bin"));
  const std::string sizes_and_strides = bytes.substr(bytes.find(sizes), 12);
  EXPECT_ERROR(read_changed(sizes_and_strides, "M\xff\xffM\xff\xff\x86K\0K\0\x86"s), "many times the file's size");
}

TEST_F(WeightFiles, ShardsLieBesideTheirIndex) {
  for (const std::string name : {"../other.bin", "/other.bin", "..", ""}) {
    const Path index = scratch.write("pytorch_model.bin.index.json", R"({"weight_map": {"a": ")" + name + "\"}}");
    EXPECT_ERROR(read_weight_file(index), "is not a file beside the index");
  }
}

TEST_F(WeightFiles, WhatStandsInForWeightsIsNamed) {
  EXPECT_ERROR(find_weight_file(scratch.path()), "the folder has no weights");
  scratch.write("pytorch_model.bin", "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_ERROR(read_weight_file(find_weight_file(scratch.path())), "run `git lfs pull`");
}

}  // namespace kronika
