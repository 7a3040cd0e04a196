#include "tensor/safetensors.h"

#include <cmath>

#include "tensor/values.h"
#include "tests/support/scratch.h"

namespace kronika {
namespace {

std::string with_header(const std::string& header, const std::string& data) {
  const uint64_t size = header.size();
  return std::string(reinterpret_cast<const char*>(&size), sizeof size) + header + data;
}

}  // namespace

TEST(Safetensors, RoundTripsAndRefusesEveryShorterFile) {
  const testing::Scratch scratch;
  const Tensor matrix = Tensor::host(DType::fp32, {2, 3});
  matrix.span<float>()[5] = 1.5F;
  File file = File::create(scratch / "whole");
  write_safetensors({.tensors = {{"m", matrix}}, .metadata = {{"format", "pt"}}}, file);
  const TensorFile content = read_safetensors(scratch / "whole");
  EXPECT_EQ(content.metadata.at("format"), "pt");
  EXPECT_EQ(content.tensors.at("m").text(), "fp32 [2, 3]");
  EXPECT_EQ(content.tensors.at("m").span<float>()[5], 1.5F);

  const std::string bytes = read_file(scratch / "whole");
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_ERROR(read_safetensors(scratch.write("short", bytes.substr(0, size))), "cut short");
  }
}

TEST(Safetensors, AShapeCannotClaimMoreThanTheFileHolds) {
  const testing::Scratch scratch;
  for (const std::string shape : {"[3]", "[-1,-1]", "[4611686018427387905]", "[65536,65536,65536,65536]"}) {
    const std::string header = R"({"t":{"dtype":"F32","data_offsets":[0,4],"shape":)" + shape + "}}";
    EXPECT_ERROR(read_safetensors(scratch.write("bad", with_header(header, "abcd"))),
                 "t: its shape and its size disagree");
  }
}

TEST(Safetensors, UnalignedHalvesWiden) {
  const testing::Scratch scratch;
  const std::string header = R"({"t":{"dtype":"F16","data_offsets":[1,9],"shape":[4]}})";
  const std::string data("x\x00\x3c\x00\xc1\x01\x00\x00\x7c", 9);
  std::vector<float> values(4);
  widen_to_fp32(read_safetensors(scratch.write("half", with_header(header, data))).tensors.at("t"), values);
  EXPECT_EQ(values, (std::vector<float>{1, -2.5F, 0x1p-24F, INFINITY}));
}

}  // namespace kronika
