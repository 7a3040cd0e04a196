#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "ner/tagger.h"

namespace kronika::workflow {

/// The queue is full, or the server is stopping.
class BusyError : public Error {
 public:
  using Error::Error;
};

/// Owns a model on a thread of its own, and runs the requests that are waiting at one time in the same batches.
class Batcher {
 public:
  /// Returns once the model is loaded. At most `max_queue` requests are waiting or running.
  Batcher(const Path& model, const nn::HardwareRequest& hardware, size_t max_queue);

  /// Waits for the documents' entities. It gives up, with a BusyError, when `abandoned` says so.
  void tag(std::vector<data::Document>& documents, const std::function<bool()>& abandoned);

 private:
  struct Request {
    std::vector<data::Document> documents;
    size_t bytes = 0;
    bool abandoned = false;
    bool done = false;
    std::exception_ptr failure;
  };
  using Requests = std::vector<std::shared_ptr<Request>>;

  Requests take_batch(const std::stop_token& stop);
  void run_batch(ner::Tagger& tagger, const Requests& batch, const std::stop_token& stop);

  size_t max_queue_;
  size_t admitted_ = 0;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::shared_ptr<Request>> waiting_;
  std::jthread thread_;
};

}  // namespace kronika::workflow
