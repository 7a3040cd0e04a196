#pragma once

#include <span>
#include <vector>

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/ptx.cuh"
#include "tensor/cuda_stream.h"
#include "tests/simulator/simulator.h"
#include "tests/support/scratch.h"

namespace kronika::simulator {

namespace ptx = kernels::cuda::ptx;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Ne;
using ::testing::Not;

constexpr int kPoisonWord = 0x7fff7fff;

struct Words {
  int* data;
  int number;
};

struct LaunchShape {
  dim3 grid = 1;
  int threads = 32;
  int shared_bytes = 1024;
};

inline int* shared_words() { return kernels::cuda::shared_memory<int>(); }

/// A stream with 64 zeroed words on its card, for small kernels written as lambdas.
class Card {
 public:
  explicit Card(int index = 0) : stream(Stream::open(Device::cuda, index)) {}

  cudaStream_t native() const { return static_cast<cudaStream_t>(stream->native()); }

  void queue(void (*kernel)(Words), const LaunchShape& shape = {}, int number = 0) const {
    kernels::cuda::launch_kernel(kernel, shape.grid, shape.threads, shape.shared_bytes, native(),
                                 Words{words.data<int>(), number});
    check_cuda(cudaGetLastError(), "launch");
  }

  std::vector<int> read() const {
    const Tensor copy = stream->to_host(words);
    return {copy.span<int>().begin(), copy.span<int>().end()};
  }

  std::vector<int> run(void (*kernel)(Words), const LaunchShape& shape = {}, int number = 0) const {
    queue(kernel, shape, number);
    return read();
  }

  std::unique_ptr<Stream> stream;
  Tensor words = stream->upload(Tensor::host(DType::int32, {64}));
};

/// Why a kernel fails on a fresh stream.
inline std::string failure_of(void (*kernel)(Words), const LaunchShape& shape = {}, int number = 0) {
  try {
    Card().run(kernel, shape, number);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

}  // namespace kronika::simulator
