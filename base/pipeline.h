#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace kronika {

/// Runs jobs on threads, and what each job returns on the caller's thread, in the order of the jobs. A job's exception
/// is thrown there, in its turn. Jobs that have not started when it is destroyed never do.
class Pipeline {
 public:
  using Finish = std::function<void()>;
  /// Gets the index of its thread.
  using Job = std::function<Finish(int)>;

  /// With no threads, jobs run on the caller's. Unfinished jobs weigh at most `capacity`, unless there is only one.
  Pipeline(int threads, size_t capacity);

  /// Finishes earlier jobs until there is room.
  void submit(Job job, size_t weight = 1);
  void finish_all();

 private:
  void work(const std::stop_token& stop, int index);
  void finish_oldest();

  size_t capacity_;
  size_t weight_ = 0;
  std::deque<std::pair<std::future<Finish>, size_t>> unfinished_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<std::packaged_task<Finish(int)>> waiting_;
  std::vector<std::jthread> threads_;
};

}  // namespace kronika
