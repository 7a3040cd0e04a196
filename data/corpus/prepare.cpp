#include "data/corpus/prepare.h"

#include <algorithm>
#include <set>

#include "base/log.h"
#include "data/corpus/store_writer.h"
#include "data/corpus/text_batches.h"
#include "data/tokenizer/text_encoder.h"

namespace kronika::data {
namespace {

/// Cuts documents into samples and deals them to the parts.
class Packer {
 public:
  /// `validation_share` is 0 for training text only and 1 for validation text only.
  Packer(StoreWriter& writer, int length, double validation_share, PreparedCounts& counts)
      : writer_(writer), capacity_(length - kFrameTokens), validation_share_(validation_share), counts_(counts) {}

  void append(std::span<const int32_t> ids) {
    counts_.tokens += std::ssize(ids);
    while (!ids.empty()) {
      const auto taken = ids.first(std::min(ids.size(), capacity_ - sample_.size()));
      sample_.insert(sample_.end(), taken.begin(), taken.end());
      ids = ids.subspan(taken.size());
      if (sample_.size() == capacity_) end_sample();
    }
  }

  void open_document() {
    end_sample();
    ++counts_.documents;
  }

  /// Validation takes a sample whenever it is behind its share: the first, and then evenly spaced ones.
  void end_sample() {
    if (sample_.empty()) return;
    const bool held_out = static_cast<double>(held_out_) < static_cast<double>(++samples_) * validation_share_;
    held_out_ += held_out ? 1 : 0;
    writer_.add(held_out ? StorePart::validation : StorePart::train, sample_);
    sample_.clear();
  }

 private:
  StoreWriter& writer_;
  size_t capacity_;
  double validation_share_;
  PreparedCounts& counts_;
  std::vector<int32_t> sample_;
  int64_t samples_ = 0;
  int64_t held_out_ = 0;
};

class ParagraphEncoder : public BatchWorker {
 public:
  ParagraphEncoder(const Tokenizer& tokenizer, std::optional<int32_t> joint, Packer& packer)
      : encoder_(tokenizer, SpecialText::ordinary), joint_(joint), packer_(packer) {}

  void process(const TextBatch& batch) override {
    ids_.clear();
    document_starts_.clear();
    for (const TextBatch::Line& line : batch.lines) {
      if (line.opens_document) {
        document_starts_.push_back(ids_.size());
      } else if (joint_) {
        ids_.push_back(*joint_);
      }
      encoder_.append(batch.text_of(line), ids_);
    }
  }

  void commit() override {
    size_t done = 0;
    for (const size_t start : document_starts_) {
      packer_.append(std::span(ids_).subspan(done, start - done));
      packer_.open_document();
      done = start;
    }
    packer_.append(std::span(ids_).subspan(done));
  }

 private:
  TextEncoder encoder_;
  std::optional<int32_t> joint_;
  Packer& packer_;
  std::vector<int32_t> ids_;
  std::vector<size_t> document_starts_;
};

/// The token between paragraphs: a line feed, or a space in a vocabulary that has none. Only byte-level BPE needs one.
std::optional<int32_t> paragraph_joint(const Tokenizer& tokenizer, const Path& origin) {
  if (!tokenizer.is_byte_level()) return std::nullopt;
  const std::vector<int32_t> ids = tokenizer.ordinary_ids();
  for (const std::string_view text : {"\n", " "}) {
    const auto found = std::ranges::find_if(ids, [&](int32_t id) { return tokenizer.decode({&id, 1}) == text; });
    if (found != ids.end()) return *found;
  }
  throw Error("{}: the vocabulary has neither a line feed nor a space to put between paragraphs", origin.string());
}

void leave_out_validation_files(std::vector<InputFile>& train, std::span<const InputFile> validation) {
  const auto identity = [](const InputFile& file) {
    std::error_code is_a_pipe;
    const Path resolved = std::filesystem::canonical(file.path, is_a_pipe);
    return is_a_pipe ? file.path : resolved;
  };
  std::set<Path> held_out;
  for (const InputFile& file : validation) held_out.insert(identity(file));
  const size_t count = std::erase_if(train, [&](const InputFile& file) { return held_out.contains(identity(file)); });
  require<UsageError>(!train.empty(), "--validation names all of the corpus, which leaves nothing to train on");
  if (count > 0) log_info("files of the corpus that serve for validation only: {}", count);
}

}  // namespace

PreparedCounts prepare(const Preparation& job) {
  require<UsageError>(job.length >= kShortestLength, "a sample needs a length of at least {}", kShortestLength);
  require<UsageError>(job.validation.empty() || !job.validation_share,
                      "give either --validation or --validation-share, not both");
  std::vector<InputFile> train_files = list_input_files(job.inputs);
  const std::vector<InputFile> validation_files = list_input_files(job.validation);
  if (!validation_files.empty()) leave_out_validation_files(train_files, validation_files);
  job.check_output(kStoreEntries);
  const Tokenizer tokenizer = Tokenizer::load(job.tokenizer);
  const std::optional<int32_t> joint = paragraph_joint(tokenizer, job.tokenizer);

  StagedFolder folder(job.output);
  StoreWriter writer(folder.path(), tokenizer, job.length);
  PreparedCounts counts;
  const auto pack = [&](std::span<const InputFile> files, double validation_share, const std::string& label) {
    Packer packer(writer, job.length, validation_share, counts);
    process_text(files, TextLayout::corpus, job.threads, label,
                 [&] { return std::make_unique<ParagraphEncoder>(tokenizer, joint, packer); });
    packer.end_sample();
  };
  // The validation text is small, so a fault in it shows before the long work.
  if (!validation_files.empty()) pack(validation_files, 1, "preparing validation");
  pack(train_files, validation_files.empty() ? job.validation_share.value_or(kDefaultValidationShare) : 0, "preparing");

  counts.train_samples = writer.sample_count(StorePart::train);
  counts.validation_samples = writer.sample_count(StorePart::validation);
  require(counts.train_samples > 0,
          "{}: the corpus is too small: validation takes its one sample; add text, lower --length or give --validation",
          train_files.front().name());
  writer.finish();
  folder.commit();
  return counts;
}

}  // namespace kronika::data
