#include <future>

#include "tests/simulator/fixture.h"

namespace kronika::simulator {
namespace {

void add_number(Words words) { words.data[0] += words.number; }
constexpr LaunchShape kOneThread{.threads = 1};

TEST(SimulatedRuntime, PresentsAnA40UnlessToldOtherwise) {
  const DeviceInfo a40 = survey_gpus().gpus.at(0);
  EXPECT_EQ(a40.compute_capability, 86);
  EXPECT_EQ(a40.multiprocessors, 84);
  EXPECT_EQ(a40.shared_memory_per_block, 99 << 10);
  {
    const ScopedSettings scope({.cards = 4, .compute_capability = 90, .multiprocessors = 132});
    ASSERT_EQ(survey_gpus().gpus.size(), 4);
    EXPECT_EQ(Card(3).stream->info().multiprocessors, 132);
    EXPECT_EQ(Card(3).stream->info().shared_memory_per_block, 227 << 10);
  }
  const ScopedSettings scope({.compute_capability = 75});
  EXPECT_ERROR(Card{}, "compute capability 7.5");
}

TEST(SimulatedRuntime, KeepsCardsApart) {
  const ScopedSettings scope({.cards = 2, .memory_bytes = 1 << 20});
  const Card first(0);
  const auto most = first.stream->allocate_bytes(800'000);
  EXPECT_ERROR(first.stream->allocate_bytes(800'000), "out of memory");
  const Card second(1);
  EXPECT_EQ(second.stream->free_memory_bytes(), (1 << 20) - second.words.size_bytes());
  EXPECT_ERROR(first.queue(add_number), "the stream is on GPU 0, but this thread selected GPU 1");
}

TEST(SimulatedRuntime, PoisonsFreshMemory) {
  Card card;
  card.words = card.stream->allocate(DType::int32, {1 << 30}).slice_rows(999'999'999, 64);
  EXPECT_THAT(card.read(), Each(kPoisonWord));
}

TEST(SimulatedRuntime, EndsAHostThatTouchesDeviceMemory) {
  const Card card;
  card.run(add_number);
  EXPECT_DEATH(std::ignore = int{*card.words.data<volatile int>()}, "the host touched device memory");
}

TEST(SimulatedRuntime, RefusesHostMemoryInAKernelUnlessPinned) {
  Card card;
  card.words = Tensor::host(DType::int32, {64});
  EXPECT_ERROR(card.queue(add_number), "holds a host address");
  card.words = card.stream->allocate_staging(DType::int32, {64});
  EXPECT_NO_THROW(card.run(add_number));
}

TEST(SimulatedRuntime, RefusesCopiesPastAnAllocation) {
  const Card card;
  EXPECT_NE(cudaMemsetAsync(card.words.data(), 0, 257, card.native()), cudaSuccess);
  EXPECT_NE(cudaMemcpyAsync(card.words.data(), card.words.data<int>() + 60, 20, cudaMemcpyDefault, card.native()),
            cudaSuccess);
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidValue);
}

TEST(SimulatedRuntime, DoesOnlyTheWorkThatIsWaitedFor) {
  const Card card;
  const Tensor staging = card.stream->allocate_staging(DType::int32, {64});
  const auto event = card.stream->make_event();
  for (int round = 0; round < 2; ++round) {
    card.queue(add_number, kOneThread, 1);
    card.stream->copy(card.words, staging);
    if (round == 0) event->record();
  }
  EXPECT_EQ(*staging.data<int>(), kPoisonWord);
  event->wait();
  EXPECT_EQ(*staging.data<int>(), 1);
  card.stream->synchronize();
  EXPECT_EQ(*staging.data<int>(), 2);
}

TEST(SimulatedRuntime, ReadsPinnedSourcesLateAndPageableOnesAtOnce) {
  const Card card;
  const auto copied = [&](const Tensor& source) {
    *source.data<int>() = 1;
    card.stream->copy(source, card.words);
    *source.data<int>() = 2;
    return card.read()[0];
  };
  EXPECT_EQ(copied(Tensor::host(DType::int32, {64})), 1);
  EXPECT_EQ(copied(card.stream->allocate_staging(DType::int32, {64})), 2);
}

TEST(SimulatedRuntime, LetsAnotherThreadWaitWhileWorkIsQueued) {
  const Card card;
  std::vector<std::future<void>> waits;
  for (int round = 0; round < 50; ++round) {
    card.queue(add_number, {.grid = 4, .threads = 64}, 1);
    std::shared_ptr<Event> event = card.stream->make_event();
    event->record();
    waits.push_back(std::async(std::launch::async, [event] { event->wait(); }));
  }
  for (auto& wait : waits) wait.get();
  EXPECT_EQ(card.read()[0], 50 * 4 * 64);
}

TEST(SimulatedRuntime, KeepsAStreamFailedAfterAFault) {
  const Card card;
  card.queue([](Words words) { words.data[64] = 0; });
  EXPECT_ERROR(card.stream->synchronize(), "outside every allocation");
  EXPECT_ERROR(card.queue(add_number), "outside every allocation");
}

TEST(SimulatedRuntime, EnforcesLaunchLimits) {
  EXPECT_THAT(failure_of(add_number, {.grid = 0}), HasSubstr("cannot have a grid of (0, 1, 1)"));
  EXPECT_THAT(failure_of(add_number, {.grid = {1, 65536}}), HasSubstr("cannot have a grid"));
  EXPECT_THAT(failure_of(add_number, {.threads = 1025}), HasSubstr("1025 threads"));
}

TEST(SimulatedRuntime, GivesOver48KilobytesOfSharedMemoryOnlyAfterTheOptIn) {
  void (*const kernel)(Words) = [](Words words) { shared_words()[words.number] = 0; };
  const auto opt_in = [&](int bytes) {
    check_cuda(
        cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel), cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
        "opt in");
  };
  EXPECT_EQ(failure_of(add_number, {.shared_bytes = 48 << 10}), "");
  EXPECT_ERROR(opt_in((99 << 10) + 1), "a block can have 101376 bytes");
  opt_in(99 << 10);
  EXPECT_EQ(failure_of(kernel, {.shared_bytes = 99 << 10}, (99 << 8) - 1), "");
  EXPECT_THAT(failure_of(add_number, {.shared_bytes = (48 << 10) + 1}), HasSubstr("has opted in to 49152"));
}

TEST(SimulatedGraph, ReplaysTheCapturedArguments) {
  const Card card;
  int number = 3;
  const auto replay = card.stream->record([&] { card.queue(add_number, kOneThread, number); });
  EXPECT_EQ(card.read()[0], 0);
  number = 100;
  replay();
  replay();
  EXPECT_EQ(card.read()[0], 6);
}

TEST(SimulatedGraph, FailsOnMemoryThatWasFreed) {
  Card card;
  const auto replay = card.stream->record([&] { card.queue(add_number); });
  card.words = {};
  card.words = card.stream->allocate(DType::int32, {64});
  replay();
  EXPECT_ERROR(card.stream->synchronize(), "outside every allocation");
}

TEST(SimulatedGraph, CannotAllocateFreeOrWait) {
  const Card card;
  Stream& stream = *card.stream;
  const auto event = stream.make_event();
  auto spare = stream.allocate_bytes(1);
  EXPECT_ERROR(stream.record([&] { stream.allocate_bytes(1); }), "cudaMalloc is not allowed");
  EXPECT_ERROR(stream.record([&] { stream.allocate_staging_bytes(1); }), "cudaMallocHost is not allowed");
  EXPECT_ERROR(stream.record([&] { spare.reset(); }), "cudaFree is not allowed");
  EXPECT_ERROR(stream.record([&] { stream.synchronize(); }), "cudaStreamSynchronize is not allowed");
  EXPECT_ERROR(stream.record([&] { event->wait(); }), "cudaEventSynchronize is not allowed");
  EXPECT_ERROR(stream.record([&] { card.read(); }), "a pageable copy is not allowed");
  EXPECT_EQ(card.run(add_number, kOneThread, 1)[0], 1);
}

TEST(SimulatedGraph, LetsAnotherThreadWaitForEarlierWork) {
  const Card card;
  const auto event = card.stream->make_event();
  card.queue(add_number, kOneThread, 1);
  event->record();
  card.stream->record([&] {
    card.queue(add_number, kOneThread, 10);
    std::async(std::launch::async, [&] { event->wait(); }).get();
  })();
  EXPECT_EQ(card.read()[0], 11);
}

}  // namespace
}  // namespace kronika::simulator
