#include "workflow/server/batcher.h"

#include <algorithm>
#include <future>

namespace kronika::workflow {

Batcher::Batcher(const Path& model, const nn::HardwareRequest& hardware, size_t max_queue) : max_queue_(max_queue) {
  std::promise<void> loading;
  std::future<void> loaded = loading.get_future();
  thread_ = std::jthread([&, loading = std::move(loading)](const std::stop_token& stop) mutable {
    std::unique_ptr<ner::Tagger> tagger;
    try {
      tagger = std::make_unique<ner::Tagger>(model, hardware);
      loading.set_value();
    } catch (...) {
      loading.set_exception(std::current_exception());
      return;
    }
    while (!stop.stop_requested()) run_batch(*tagger, take_batch(stop), stop);
  });
  loaded.get();
}

/// The oldest request, and the later ones that fit beside it.
Batcher::Requests Batcher::take_batch(const std::stop_token& stop) {
  constexpr size_t kBatchBytes = 64 << 10;
  std::unique_lock lock(mutex_);
  changed_.wait(lock, stop, [this] { return !waiting_.empty(); });
  Requests batch;
  size_t bytes = 0;
  for (std::shared_ptr<Request>& request : std::exchange(waiting_, {})) {
    if (batch.empty() || bytes + request->bytes <= kBatchBytes) {
      bytes += request->bytes;
      batch.push_back(std::move(request));
    } else {
      waiting_.push_back(std::move(request));
    }
  }
  return batch;
}

void Batcher::run_batch(ner::Tagger& tagger, const Requests& batch, const std::stop_token& stop) {
  std::vector<data::Document> documents;
  for (const auto& request : batch) std::ranges::move(request->documents, std::back_inserter(documents));
  std::exception_ptr failure;
  try {
    const bool whole = tagger.tag(documents, [&](double /*share*/) {
      const std::lock_guard lock(mutex_);
      return !stop.stop_requested() &&
             !std::ranges::all_of(batch, [](const auto& request) { return request->abandoned; });
    });
    require<BusyError>(whole, "the request was given up");
  } catch (...) {
    failure = std::current_exception();
  }
  const std::lock_guard lock(mutex_);
  auto next = documents.begin();
  for (const auto& request : batch) {
    for (data::Document& document : request->documents) document = std::move(*next++);
    request->failure = failure;
    request->done = true;
  }
  changed_.notify_all();
}

void Batcher::tag(std::vector<data::Document>& documents, const std::function<bool()>& abandoned) {
  const auto request = std::make_shared<Request>(Request{std::move(documents)});
  for (const data::Document& document : request->documents) request->bytes += document.text.size();
  std::unique_lock lock(mutex_);
  require<BusyError>(admitted_ < max_queue_, "the queue holds its limit of {} requests; try again later", max_queue_);
  ++admitted_;
  waiting_.push_back(request);
  changed_.notify_all();
  const auto done = [&request] { return request->done; };
  while (!request->abandoned && !changed_.wait_for(lock, std::chrono::milliseconds(200), done)) {
    request->abandoned = abandoned();
  }
  --admitted_;
  std::erase(waiting_, request);
  require<BusyError>(request->done, "the request was given up");
  if (request->failure) std::rethrow_exception(request->failure);
  documents = std::move(request->documents);
}

}  // namespace kronika::workflow
