#include <mpi.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <numeric>
#include <stdexcept>
#include <string>

#include "base/stopwatch.h"
#include "train/ranks/world.h"

namespace kronika::train {
namespace {

constexpr size_t kChunkBytes = 4 << 20;  // keeps counts within an int, and MPI's temporary buffers in the cache

class MpiWorld final : public World {
 public:
  MpiWorld() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    if (provided < MPI_THREAD_SERIALIZED) throw std::runtime_error("this MPI was built without support for threads");
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm machine = MPI_COMM_NULL;
    check(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &machine));
    MPI_Comm_rank(machine, &local_rank);
    MPI_Comm_size(machine, &local_size);
    MPI_Comm_free(&machine);
    std::iota(codes_.begin(), codes_.end(), 0);
  }

  void sum(std::span<float> values) override {
    in_chunks(values, [](float* data, int count, MPI_Request* request) {
      return MPI_Iallreduce(MPI_IN_PLACE, data, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD, request);
    });
  }

  void sum(std::span<double> values, const std::function<void()>& waiting) override {
    const auto start = [](double* data, int count, MPI_Request* request) {
      return MPI_Iallreduce(MPI_IN_PLACE, data, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, request);
    };
    in_chunks(values, start, waiting);
  }

  void broadcast(std::span<std::byte> bytes) override {
    in_chunks(bytes, [](std::byte* data, int count, MPI_Request* request) {
      return MPI_Ibcast(data, count, MPI_BYTE, 0, MPI_COMM_WORLD, request);
    });
  }

  void notify(int code) override {
    const std::scoped_lock lock(mutex_);
    for (int peer = 0; peer < size; ++peer) {
      if (peer == rank) continue;
      MPI_Request request = MPI_REQUEST_NULL;
      check(MPI_Isend(&codes_.at(code), 1, MPI_INT, peer, 0, MPI_COMM_WORLD, &request));
      MPI_Request_free(&request);
    }
  }

  std::optional<Notice> poll() override {
    const std::scoped_lock lock(mutex_);
    int arrived = 0;
    MPI_Status status;
    check(MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &arrived, &status));
    if (arrived == 0) return std::nullopt;
    Notice notice{.sender = status.MPI_SOURCE};
    check(MPI_Recv(&notice.code, 1, MPI_INT, notice.sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    return notice;
  }

  void finish() override { MPI_Finalize(); }

 private:
  static void check(int status) {
    if (status == MPI_SUCCESS) return;
    std::array<char, MPI_MAX_ERROR_STRING> text{};
    int length = 0;
    MPI_Error_class(status, &status);
    MPI_Error_string(status, text.data(), &length);
    throw std::runtime_error("the ranks cannot reach each other; MPI says: " + std::string(text.data(), length));
  }

  /// No call blocks, so that notices pass while a collective waits, and a long wait leaves the core to others.
  template <class Element, class Start>
  void in_chunks(std::span<Element> values, Start start, const std::function<void()>& waiting = {}) {
    for (size_t first = 0, count = 0; first < values.size(); first += count) {
      count = std::min(values.size() - first, kChunkBytes / sizeof(Element));
      MPI_Request request = MPI_REQUEST_NULL;
      std::unique_lock lock(mutex_);
      check(start(&values[first], static_cast<int>(count), &request));
      const Stopwatch clock;
      for (int done = 0; check(MPI_Test(&request, &done, MPI_STATUS_IGNORE)), done == 0;) {
        lock.unlock();
        if (waiting) waiting();
        clock.seconds() < 0.02 ? sched_yield() : usleep(50);
        lock.lock();
      }
    }
  }

  std::mutex mutex_;
  std::array<int, kNoticeCodes> codes_{};  // send buffers that outlive every send
};

}  // namespace
}  // namespace kronika::train

kronika::train::World* kronika_join_world() { return new kronika::train::MpiWorld(); }
