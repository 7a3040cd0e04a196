#include "ner/tag_files.h"

#include <fmt/format.h>

#include <atomic>

#include "base/checksum.h"
#include "base/log.h"
#include "base/progress.h"
#include "base/units.h"
#include "data/annotation/layout.h"
#include "data/annotation/segment.h"
#include "data/tokenizer/unicode.h"
#include "ner/tag_journal.h"
#include "ner/tagger.h"
#include "nn/model_folder.h"
#include "train/ranks/stop_signals.h"

namespace kronika::ner {
namespace {

struct StopRequest : std::exception {};

/// The documents that go through the model together. A group ends where the input alone decides, and a job is saved
/// only between groups, so one that was stopped makes the same batches as one that was not.
struct Group {
  std::vector<data::Document> documents;
  std::vector<std::string> failures;
  size_t weight = 0;
  size_t words = 0;
  data::Range disk_bytes;
  int64_t last_file = 0;
  size_t last_items = 0;
};

std::vector<data::Document> read_for_tagging(const data::CorpusFile& file, const TagJob& job, data::Notes& notes) {
  const Path extension = file.relative.extension();
  if (!file.named && (extension == ".ann" || extension == ".conf")) return {};
  const data::ReadOptions options{.input_format = job.input_format, .annotated = false};
  const std::optional<data::Format> format = data::choose_format(file, options, notes);
  if (!format) return {};
  data::PageTexts no_texts(std::nullopt);
  std::vector<data::Document> documents =
      data::parse_file(file, format == data::Format::brat ? data::Format::text : *format, options, notes, no_texts);
  for (data::Document& document : documents) {
    document.entities.clear();
    data::segment(document);
  }
  return documents;
}

class ArchiveTagging {
 public:
  ArchiveTagging(const TagJob& job, const nn::Hardware& hardware, data::ArchiveReader& reader, TagPosition start,
                 data::DocumentWriter* writer, TagJournal* journal)
      : job_(job),
        reader_(reader),
        writer_(writer),
        journal_(journal),
        threads_(hardware.threads),
        group_weight_(hardware.device == Device::cuda ? 1 << 20 : 32 << 10),
        start_(start),
        written_(std::move(start)),
        progress_("tagging", static_cast<double>(reader.total_bytes()), static_cast<double>(start_.disk_bytes)),
        shown_bytes_(static_cast<double>(start_.disk_bytes)),
        taggers_(hardware.device == Device::cuda ? survey_gpus().gpus.size() : 1),
        pipeline_(static_cast<int>(taggers_.size()), 2 * taggers_.size() + 1) {
    group_.disk_bytes = {start_.disk_bytes, start_.disk_bytes};
  }
  ~ArchiveTagging() { abandoned_ = true; }
  ArchiveTagging(const ArchiveTagging&) = delete;
  ArchiveTagging& operator=(const ArchiveTagging&) = delete;

  /// Returns false if a signal stopped it.
  bool run() {
    constexpr int kReadersPerDevice = 4;
    reader_.shard = job_.shard;
    reader_.passed = start_.file;
    reader_.check = [] {
      if (train::caught_stop_signal() != 0) throw StopRequest();
    };
    const auto work = [this](data::CorpusFile& file, data::Notes& notes) -> Pipeline::Finish {
      std::vector<data::Document> documents = read_for_tagging(file, job_, notes);
      return [this, name = data::CorpusFile{.relative = file.relative}, documents = std::move(documents)]() mutable {
        for (size_t index = 0; index < documents.size(); ++index) {
          const bool own = job_.shard.has(name, data::is_single_document(name.relative) ? 0 : index);
          if (own && is_new(index)) add(std::move(documents[index]), index, documents.size());
        }
      };
    };
    const int readers = std::min(threads_, kReadersPerDevice * static_cast<int>(taggers_.size()));
    // The model loads while the first pages are read.
    for (size_t device = 0; device < taggers_.size(); ++device) submit({});
    try {
      const data::Notes notes = reader_.read(readers, work, [this](const data::ArchiveReader::Turn& turn) {
        turn_ = turn;
        if (turn.failure.empty() || !is_new(0)) return;
        group_.failures.push_back(data::repaired_utf8(turn.failure));
        note_item(0, 1, turn.failure.size());
      });
      submit(std::move(group_));
      pipeline_.finish_all();
      notes.log();
      return true;
    } catch (const StopRequest&) {
      return false;
    }
  }

  const TagPosition& written() const { return written_; }

 private:
  bool is_new(size_t item) const { return turn_.index > start_.file || item >= start_.items; }

  void add(data::Document&& document, size_t item, size_t items) {
    // A page keeps its XML until it is written, which may be a hundred times its text.
    const size_t weight = document.text.size() + 64 + (document.layout ? document.layout->source.size() / 128 : 0);
    group_.words += document.words.size();
    group_.documents.push_back(std::move(document));
    note_item(item, items, weight);
  }

  void note_item(size_t item, size_t items, size_t weight) {
    group_.last_file = turn_.index;
    group_.last_items = item + 1;
    group_.disk_bytes.end = turn_.disk_bytes.begin + turn_.disk_bytes.size() * (item + 1) / items;
    group_.weight += weight;
    if (group_.weight < group_weight_) return;
    const size_t end = group_.disk_bytes.end;
    submit(std::exchange(group_, {.disk_bytes = {end, end}}));
  }

  void submit(Group group) {
    pipeline_.submit([this, group = std::move(group)](int device) mutable -> Pipeline::Finish {
      // A tagger is made and used by one thread, which has selected its GPU.
      if (!taggers_[device]) {
        nn::HardwareRequest hardware = job_.hardware;
        hardware.gpu_index = device;
        taggers_[device] = std::make_unique<Tagger>(job_.model, hardware);
      }
      double shown = 0;
      const bool whole = taggers_[device]->tag(group.documents, [&](double share) {
        advance(group, share - std::exchange(shown, share));
        return !abandoned_ && train::caught_stop_signal() == 0;
      });
      if (!whole) throw StopRequest();
      advance(group, 1 - shown);
      return [this, group = std::move(group)] { write(group); };
    });
  }

  void advance(const Group& group, double share) {
    const std::lock_guard lock(progress_mutex_);
    shown_bytes_ += share * (static_cast<double>(group.disk_bytes.end) - static_cast<double>(group.disk_bytes.begin));
    shown_words_ += share * static_cast<double>(group.words);
    progress_.update(shown_bytes_, fmt::format("{} words, {} a second", format_count(shown_words_),
                                               format_count(shown_words_ / progress_.seconds())));
  }

  void skip(const std::string& failure) {
    constexpr size_t kRemembered = 100;
    log_line("skipped: ", failure);
    ++written_.skipped;
    if (written_.first_failures.size() < kRemembered) written_.first_failures.push_back(data::repaired_utf8(failure));
  }

  void write(const Group& group) {
    if (group.weight == 0) return;
    for (const std::string& failure : group.failures) skip(failure);
    for (const data::Document& document : group.documents) {
      try {
        writer_ != nullptr ? writer_->write(document) : job_.show(document);
        ++written_.documents;
        written_.entities += std::ssize(document.entities);
      } catch (const data::UnwritableError& failure) {
        skip(failure.what());
      }
    }
    written_.file = group.last_file;
    written_.items = group.last_items;
    written_.disk_bytes = group.disk_bytes.end;
    if (journal_ == nullptr || since_save_.seconds() < job_.checkpoint_seconds) return;
    journal_->save(written_);
    since_save_ = {};
  }

  const TagJob& job_;
  data::ArchiveReader& reader_;
  data::DocumentWriter* writer_;
  TagJournal* journal_;
  int threads_;
  size_t group_weight_;
  TagPosition start_;
  TagPosition written_;
  Stopwatch since_save_;
  data::ArchiveReader::Turn turn_;
  Group group_;

  std::mutex progress_mutex_;
  Progress progress_;
  double shown_bytes_;
  double shown_words_ = 0;
  std::atomic<bool> abandoned_ = false;
  std::vector<std::unique_ptr<Tagger>> taggers_;
  Pipeline pipeline_;  // last, so that its threads end first
};

TagJournal::Identity identity_of(const TagJob& job, const std::string& inputs) {
  return {{"other input files", inputs},
          {"another model",
           nn::weights_fingerprint(job.model) + Checksum().add(read_file(job.model / "config.json")).hex()},
          {"another --format", std::string(name_of(job.writing.chosen_format()))},
          {"another --scheme", std::string(name_of(job.writing.scheme))},
          {"another --input-format", std::string(job.input_format ? name_of(*job.input_format) : "")},
          {"another --shard", job.shard.text()}};
}

}  // namespace

TagOutcome tag_files(TagJob job) {
  const nn::Config config = nn::read_model_config(job.model);
  const nn::Hardware hardware = job.hardware.resolve_for_tagging(config);
  job.writing.labels = Scheme::read(job.model, config).labels();
  if (!job.show && !job.input_format && is_ocr(job.writing.chosen_format()))
    job.input_format = job.writing.chosen_format();
  data::ArchiveReader reader(job.inputs);

  std::optional<TagJournal> journal;
  std::optional<data::DocumentWriter> plain_writer;
  data::DocumentWriter* writer = nullptr;
  if (const auto& inputs = reader.fingerprint(); inputs && job.writing.goes_to_disk()) {
    writer = journal.emplace(job.writing, std::async(std::launch::deferred, identity_of, job, *inputs)).writer();
    train::catch_stop_signals();
  } else if (!job.show) {
    writer = &plain_writer.emplace(job.writing);
  }
  TagPosition position = journal ? journal->start() : TagPosition();
  if (position.items > 0) log_info("going on after {} documents", position.documents);
  for (const std::string& failure : position.first_failures) log_line("skipped earlier: ", failure);

  if (!journal || writer != nullptr) {
    ArchiveTagging tagging(job, hardware, reader, position, writer, journal ? &*journal : nullptr);
    const bool finished = tagging.run();
    position = tagging.written();
    if (!finished) {
      journal.value().save(position);
      log_info("stopped by a signal after {} documents, which are saved; run the same command to go on",
               position.documents);
      return {.stopped = true};
    }
  }
  require(position.documents > 0 || job.shard.count > 1, "the input holds no document that can be read");
  if (journal) journal->finish();
  if (plain_writer) plain_writer->finish();
  if (job.writing.goes_to_disk()) {
    log_info("wrote {}: {} documents, {} entities", job.writing.output.value().string(), position.documents,
             position.entities);
  }
  return {.skipped = position.skipped};
}

}  // namespace kronika::ner
