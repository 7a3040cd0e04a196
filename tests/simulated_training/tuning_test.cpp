#include "nn/tuning.h"

#include "base/files.h"
#include "kernels/weight_gradient.h"
#include "tests/simulated_training/own_cache.h"
#include "tests/simulator/simulator.h"

namespace kronika::testing {
namespace {

/// A pass of one operation, which the simulator's clock makes faster when it is fused.
class Tuning : public OwnCache {
 protected:
  struct Chosen {
    std::string text;
    bool timed = false;
    bool fused = false;
    std::vector<float> sums;
  };

  static Chosen choose(const std::string& saved = {}) {
    const kernels::Context context(Device::cuda, 1);
    Stream& stream = context.stream();
    const Tensor values = Tensor::host(DType::bf16, {32, 64});
    for (int i = 0; BFloat16& value : values.span<BFloat16>()) value = BFloat16(static_cast<float>(i++ % 7));
    const Tensor factor = stream.upload(values);
    const auto zeros = [&stream](const Shape& shape) { return stream.upload(Tensor::host(DType::fp32, shape)); };
    const kernels::Matmul product{
        .a = factor, .transpose_a = true, .b = factor, .c = zeros({64, 64}), .accumulate = true};
    const kernels::WeightGradient operation{product, zeros({64})};

    Chosen chosen;
    chosen.text = nn::choose_variants(context, "a job", saved, [&] {
      chosen.timed = true;
      context.run(operation);
    });
    chosen.fused = !context.in_parts(work_of(operation));
    const Tensor sums = stream.to_host(operation.bias_gradient);
    chosen.sums.assign(sums.span<float>().begin(), sums.span<float>().end());
    return chosen;
  }

  Path cache_file() const { return *std::filesystem::directory_iterator(scratch / "cache/kronika"); }
};

TEST_F(Tuning, TimesOnceForEachCardAndLeavesTheEffectsOfOnePass) {
  const Chosen first = choose();
  EXPECT_TRUE(first.timed && first.fused);
  EXPECT_EQ(first.sums[0], 4 * 21 + 0 + 1 + 2 + 3);  // of the rows' numbers modulo 7
  const Chosen second = choose();
  EXPECT_TRUE(!second.timed && second.fused);
  EXPECT_EQ(second.text, first.text);

  const simulator::ScopedSettings other_card({.multiprocessors = 5});
  EXPECT_TRUE(choose(first.text).timed);
}

TEST_F(Tuning, TheRunsOwnChoicesComeBeforeTheCaches) {
  std::string saved = choose().text;
  saved.replace(saved.find("[32,1]"), 6, "[32,0]");
  const Chosen resumed = choose(saved);
  EXPECT_TRUE(!resumed.timed && !resumed.fused);
  EXPECT_EQ(resumed.text, saved);
}

TEST_F(Tuning, ADamagedOrUnwritableCacheOnlyCostsATiming) {
  const std::string text = choose().text;
  write_file_atomically(cache_file(), text.substr(0, text.size() / 2));
  EXPECT_TRUE(choose().timed);
  EXPECT_EQ(read_file(cache_file()), text);

  std::filesystem::remove_all(scratch / "cache");
  scratch.write("cache", "a file in the folder's place");
  EXPECT_EQ(choose().text, text);
}

TEST_F(Tuning, AFusedKernelWithWrongValuesIsNotChosen) {
  const simulator::ScopedSettings card({.fault = simulator::PlantedFault::swizzle});
  const Chosen chosen = choose();
  EXPECT_TRUE(chosen.timed && !chosen.fused);
}

TEST(Choices, HoldForTheNearestSimilarRows) {
  kernels::Choices choices;
  choices.set({.name = "Matmul", .rows = 1000}, 1);
  choices.set({.name = "Matmul", .rows = 1600}, 2);
  EXPECT_EQ(choices.find({.name = "Matmul", .rows = 700}), 1);
  EXPECT_EQ(choices.find({.name = "Matmul", .rows = 1400}), 2);
  EXPECT_EQ(choices.find({.name = "Matmul", .rows = 600}), std::nullopt);
  EXPECT_EQ(choices.find({.name = "Gelu", .rows = 1000}), std::nullopt);
}

}  // namespace
}  // namespace kronika::testing
