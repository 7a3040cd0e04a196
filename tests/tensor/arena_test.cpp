#include "tensor/arena.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/random.h"

namespace kronika {
namespace {

/// Takes and drops tensors at random, checking that none overwrites another, and returns their addresses.
std::vector<void*> churn(Arena& arena) {
  std::vector<void*> addresses;
  std::vector<std::pair<int32_t, Tensor>> live(12);
  for (int32_t turn = 0; turn < 500; ++turn) {
    auto& [mark, tensor] = live[Random(turn).below(live.size())];
    if (tensor && !arena.measures_only()) {
      EXPECT_EQ(std::ranges::count(tensor.span<int32_t>(), mark), tensor.count());
    }
    tensor = arena.allocate(DType::int32, {static_cast<int64_t>(Random(turn).at(0).below(3000))});
    if (!arena.measures_only()) std::ranges::fill(tensor.span<int32_t>(), mark = turn);
    addresses.push_back(tensor.data());
  }
  return addresses;
}

}  // namespace

TEST(Arena, AMeasuredPlanSufficesAndRepeatsItsAddresses) {
  Arena plan(Device::cpu);
  churn(plan);
  const auto stream = Stream::open(Device::cpu);
  Arena arena(*stream);
  arena.reserve(plan.peak_bytes());
  EXPECT_EQ(churn(arena), churn(arena));
  EXPECT_EQ(arena.reserved_bytes(), plan.peak_bytes());
  EXPECT_LT(plan.peak_bytes(), 2 * 13 * 12'000);
}

TEST(Arena, GrowsOnceAndThenRepeatsItsAddresses) {
  const auto stream = Stream::open(Device::cpu);
  Arena arena(*stream);
  const auto first = churn(arena);
  const int64_t reserved = arena.reserved_bytes();
  EXPECT_EQ(churn(arena), first);
  EXPECT_EQ(arena.reserved_bytes(), reserved);
}

}  // namespace kronika
