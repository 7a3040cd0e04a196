#include "data/corpus/text_batches.h"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "base/log.h"
#include "base/progress.h"
#include "base/units.h"
#include "data/tokenizer/unicode.h"

namespace kronika::data {
namespace {

constexpr size_t kBatchBytes = 256 << 10;

/// 0 if a pipe makes it unknown.
double total_bytes(std::span<const InputFile> files) {
  double total = 0;
  for (const InputFile& file : files) {
    if (file.bytes == 0 && !file.found_in_folder) return 0;
    total += static_cast<double>(file.bytes);
  }
  return total;
}

class BatchReader {
 public:
  BatchReader(std::span<const InputFile> files, TextLayout layout, const std::string& label)
      : files_(files), layout_(layout), progress_(label, total_bytes(files)) {}

  /// False after the last batch.
  bool read(TextBatch& batch) {
    batch.text.clear();
    batch.lines.clear();
    while (!files_.empty() && batch.text.size() + batch.lines.size() * sizeof(TextBatch::Line) < kBatchBytes) {
      if (!reader_) reader_.emplace(files_.front());
      if (const auto line = reader_->next()) {
        add(*line, batch);
      } else {
        close_file();
      }
    }
    text_bytes_ += static_cast<double>(batch.text.size());
    progress_.update(static_cast<double>(closed_bytes_ + (reader_ ? reader_->bytes_read() : 0)),
                     fmt::format("{}/s", format_bytes(text_bytes_ / progress_.seconds())));
    return !batch.lines.empty();
  }

 private:
  void add(std::string_view line, TextBatch& batch) {
    if (layout_ == TextLayout::corpus) {
      if (line.find('\0') != std::string_view::npos) {
        throw Error("{}: a NUL byte: the file is damaged, or is not UTF-8 text", reader_->place());
      }
      // Files that were joined end to end keep their byte order marks.
      if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
      line = without_trailing_space(without_leading_space(line));
      if (line.empty()) {
        between_documents_ = true;
        return;
      }
    }
    batch.lines.push_back({static_cast<uint32_t>(batch.text.size()), static_cast<uint32_t>(line.size()),
                           std::exchange(between_documents_, false)});
    batch.text += line;
    file_has_text_ = any_text_ = true;
  }

  void close_file() {
    const InputFile& file = files_.front();
    if (!std::exchange(file_has_text_, false)) {
      require(file.found_in_folder, "{}: the input is empty: it holds no text", file.name());
      require(any_text_ || files_.size() > 1, "{}: the files of the folder hold no text",
              file.path.parent_path().string());
      ++empty_files_;
    }
    closed_bytes_ += file.bytes;
    between_documents_ = true;
    reader_.reset();
    files_ = files_.subspan(1);
    if (files_.empty() && empty_files_ > 0) log_warning("files that hold no text: {}", empty_files_);
  }

  std::span<const InputFile> files_;  // those not finished
  TextLayout layout_;
  Progress progress_;
  std::optional<LineReader> reader_;
  bool between_documents_ = true;
  bool file_has_text_ = false;
  bool any_text_ = false;
  int64_t empty_files_ = 0;
  int64_t closed_bytes_ = 0;
  double text_bytes_ = 0;
};

/// Threads take turns to read, work side by side, and take turns to commit. A failure waits for its turn too, so the
/// one that is reported is the first in the input.
class Pipeline {
 public:
  Pipeline(BatchReader& reader, const std::function<std::unique_ptr<BatchWorker>()>& make_worker)
      : reader_(reader), make_worker_(make_worker) {}

  void work(std::unique_ptr<BatchWorker>& worker) {
    TextBatch batch;
    for (bool going = true; going;) {
      int64_t turn = 0;
      std::exception_ptr failure;
      try {
        if (!take(batch, turn)) return;
        if (!worker) worker = make_worker_();
        worker->process(batch);
      } catch (...) {
        failure = std::current_exception();
      }
      going = commit(worker.get(), turn, failure);
    }
  }

  void throw_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  bool take(TextBatch& batch, int64_t& turn) {
    const std::lock_guard lock(reading_);
    if (std::exchange(input_ended_, true)) return false;  // and it stays ended if reading throws
    turn = batches_read_++;
    input_ended_ = !reader_.read(batch);
    return !input_ended_;
  }

  bool commit(BatchWorker* worker, int64_t turn, const std::exception_ptr& failure) {
    std::unique_lock lock(committing_);
    turn_changed_.wait(lock, [&] { return failure_ || batches_committed_ == turn; });
    if (!failure_) failure_ = failure;
    try {
      if (!failure_) worker->commit();
    } catch (...) {
      failure_ = std::current_exception();
    }
    ++batches_committed_;
    turn_changed_.notify_all();
    return !failure_;
  }

  BatchReader& reader_;
  const std::function<std::unique_ptr<BatchWorker>()>& make_worker_;
  std::mutex reading_;
  int64_t batches_read_ = 0;
  bool input_ended_ = false;
  std::mutex committing_;
  std::condition_variable turn_changed_;
  int64_t batches_committed_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

void process_text(std::span<const InputFile> files, TextLayout layout, int threads, const std::string& label,
                  const std::function<std::unique_ptr<BatchWorker>()>& make_worker) {
  BatchReader reader(files, layout, label);
  Pipeline pipeline(reader, make_worker);
  std::vector<std::unique_ptr<BatchWorker>> workers(std::clamp(threads, 1, kMaxThreads));
  {
    std::vector<std::jthread> others;
    for (auto& worker : std::span(workers).subspan(1)) others.emplace_back([&] { pipeline.work(worker); });
    pipeline.work(workers.front());
  }
  pipeline.throw_failure();
  for (auto& worker : workers) {
    if (worker) worker->finish();
    worker.reset();
  }
}

}  // namespace kronika::data
