#include "data/corpus/cleaning/clean_corpus.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>
#include <numeric>

#include "base/checksum.h"
#include "base/log.h"
#include "base/progress.h"
#include "base/units.h"
#include "data/annotation/archive_reader.h"
#include "data/corpus/cleaning/language.h"
#include "data/corpus/cleaning/removals.h"
#include "data/corpus/cleaning/repeats.h"
#include "data/corpus/text_job.h"

namespace kronika::data {
namespace {

/// Entropies are counted in steps of this many bits, so that their percentiles take constant memory.
constexpr double kEntropyStep = 1e-4;
int entropy_steps(double bits) { return static_cast<int>(bits / kEntropyStep); }

/// Of the text but its white space.
uint64_t hash_of_page(const CorpusPage& page) {
  std::string text;
  for (const PrintedLine& line : page.lines) text += line.text;
  std::erase_if(text, [](char byte) { return static_cast<unsigned char>(byte) <= ' '; });
  return hash_of(text);
}

/// A page after the filters that need no other page.
struct Examined {
  std::vector<Removal> removals;
  std::optional<KeyedPage> keyed;  // nothing if it is gone
  uint64_t hash = 0;
  std::optional<double> likeness;
  std::optional<double> entropy;
};

/// One pass over the inputs.
class Cleaner {
 public:
  Cleaner(const CleaningJob& job, const std::optional<LanguageSample>& sample, File* rejected)
      : job_(job), sample_(sample), removals_(rejected) {}

  /// Counts the entropies of the pages that reach that filter, and returns the steps at the job's percentiles.
  Range measure_entropy(const ArchiveReader& reader, Interval percentiles) {
    std::map<int, int64_t> counts;
    int64_t total = 0;
    read(reader, "measuring entropy", false, [&](Examined&& page) {
      ++counts[entropy_steps(page.entropy.value_or(0))];
      ++total;
    });
    const auto step_at = [&](double rank) {
      auto entry = counts.begin();
      for (auto left = std::min(static_cast<int64_t>(rank), total - 1); left >= entry->second; ++entry)
        left -= entry->second;
      return static_cast<size_t>(entry->first);
    };
    if (total == 0) return {};
    const auto pages = static_cast<double>(total);
    return {step_at(pages * percentiles.low / 100), step_at(std::ceil(pages * percentiles.high / 100) - 1) + 1};
  }

  void write(const ArchiveReader& reader, Range entropies, File& output) {
    std::string pending;
    RepeatedLines repeats([&](CorpusPage&& page, const std::vector<bool>& repeated) {
      if (std::ranges::count(repeated, true) > 0) {
        for (const PrintedLine& line : page.extract(repeated).lines)
          removals_.add({Filter::repeated, page.id, line.text});
        if (is_duplicate(page, hash_of_page(page))) return;
      }
      constexpr size_t kBlockBytes = 64 << 10;
      pending.append(pages_kept_++ > 0 ? "\n" : "").append(page.paragraphs()).push_back('\n');
      if (pending.size() < kBlockBytes) return;
      bytes_kept_ += pending.size();
      output.write(pending);
      pending.clear();
    });
    read(reader, "reading", true, [&](Examined&& page) {
      const auto steps = static_cast<size_t>(entropy_steps(page.entropy.value_or(0)));
      if (page.entropy && (steps < entropies.begin || steps >= entropies.end)) {
        removals_.add({Filter::entropy, page.keyed->page.id, page.keyed->page.paragraphs(), page.entropy});
        return;
      }
      if (job_.keep_repeated) std::ranges::fill(page.keyed->keys, KeyedPage::Key());
      repeats.add(std::move(*page.keyed));
    });
    repeats.finish();
    bytes_kept_ += pending.size();
    output.write(pending);
  }

  void report(Range entropies) const {
    const auto tell = [this](bool on, Filter filter, const std::string& rule) {
      if (on) log_info("{}", removals_.report(filter, rule));
    };
    tell(true, Filter::empty, "pages without text");
    tell(job_.min_lines > 1, Filter::short_page, fmt::format("pages of {} lines or fewer", job_.min_lines - 1));
    tell(job_.min_confidence > 0, Filter::confidence, fmt::format("regions under {}", job_.min_confidence));
    tell(!job_.keep_duplicates, Filter::duplicate, "copies of earlier pages");
    tell(job_.like.has_value(), Filter::language, fmt::format("pages with a likeness under {}", job_.min_likeness));
    tell(job_.entropy.has_value(), Filter::entropy,
         fmt::format("pages outside {:.3f} to {:.3f} bits", static_cast<double>(entropies.begin) * kEntropyStep,
                     static_cast<double>(entropies.end) * kEntropyStep));
    tell(!job_.keep_repeated, Filter::repeated, "lines of headers, footers and stamps");
    log_info("kept {} of {} pages, {} of text", pages_kept_, pages_read_,
             format_bytes(static_cast<double>(bytes_kept_)));
  }

  int64_t pages_read() const { return pages_read_; }
  int64_t pages_kept() const { return pages_kept_; }
  int64_t failures() const { return failures_; }

 private:
  void remove_unsure_regions(CorpusPage& page, std::vector<Removal>& removals) const {
    std::map<size_t, std::pair<double, int>> sums;
    for (const PrintedLine& line : page.lines) {
      if (!line.confidence) continue;
      sums[line.region].first += *line.confidence;
      ++sums[line.region].second;
    }
    constexpr double kRounding = 1e-9;
    std::erase_if(sums, [&](const auto& entry) {
      return entry.second.first / entry.second.second >= job_.min_confidence - kRounding;
    });
    if (sums.empty()) return;
    std::vector<bool> unsure;
    unsure.reserve(page.lines.size());
    for (const PrintedLine& line : page.lines) unsure.push_back(sums.contains(line.region));
    std::map<size_t, CorpusPage> regions;
    for (PrintedLine& line : page.extract(unsure).lines) regions[line.region].lines.push_back(std::move(line));
    for (const auto& [region, lines] : regions) {
      removals.push_back({Filter::confidence, page.id, lines.paragraphs(), sums[region].first / sums[region].second});
    }
  }

  Examined examine(CorpusPage page) const {
    Examined result;
    if (page.lines.empty()) {
      result.removals.push_back({Filter::empty, page.id});
    } else if (page.has_lines && std::ssize(page.lines) < job_.min_lines) {
      result.removals.push_back({Filter::short_page, page.id, page.paragraphs(), std::ssize(page.lines)});
    } else {
      remove_unsure_regions(page, result.removals);
      if (page.lines.empty()) return result;
      if (sample_) result.likeness = sample_->likeness(page.paragraphs());
      if (job_.entropy) result.entropy = character_entropy(page.paragraphs());
      result.hash = hash_of_page(page);
      result.keyed.emplace(std::move(page));
    }
    return result;
  }

  bool is_duplicate(const CorpusPage& page, uint64_t hash) {
    if (job_.keep_duplicates || seen_.insert(hash).second) return false;
    removals_.add({Filter::duplicate, page.id, page.paragraphs()});
    return true;
  }

  /// Hands on the pages that pass the filters up to the language.
  void read(const ArchiveReader& reader, const char* label, bool tell, const std::function<void(Examined&&)>& sink) {
    Progress progress(label, static_cast<double>(reader.total_bytes()));
    const auto take = [&](Examined& page) {
      ++pages_read_;
      for (const Removal& removal : page.removals) removals_.add(removal);
      if (!page.keyed || is_duplicate(page.keyed->page, page.hash)) return;
      if (page.likeness && *page.likeness < job_.min_likeness) {
        removals_.add({Filter::language, page.keyed->page.id, page.keyed->page.paragraphs(), page.likeness});
        return;
      }
      sink(std::move(page));
    };
    const auto work = [&](const CorpusFile& file, Notes& notes) -> Pipeline::Finish {
      std::vector<Examined> pages;
      for (CorpusPage& page : read_corpus_pages(file, job_.input_format, notes))
        pages.push_back(examine(std::move(page)));
      return [&take, pages = std::move(pages)]() mutable { std::ranges::for_each(pages, take); };
    };
    const Notes notes = reader.read(job_.threads, work, [&](const ArchiveReader::Turn& turn) {
      progress.update(static_cast<double>(turn.disk_bytes.end), fmt::format("{} pages", pages_read_));
      if (turn.failure.empty()) return;
      ++failures_;
      if (tell) log_line("skipped: ", turn.failure);
    });
    if (tell) notes.log();
  }

  const CleaningJob& job_;
  const std::optional<LanguageSample>& sample_;
  RemovalLog removals_;
  boost::unordered_flat_set<uint64_t> seen_;
  int64_t pages_read_ = 0;
  int64_t pages_kept_ = 0;
  size_t bytes_kept_ = 0;
  int64_t failures_ = 0;
};

Interval parse_percentiles(const std::string& text) {
  const std::vector<std::string_view> parts = split_at(text, ',');
  require<UsageError>(parts.size() == 2, "expected two percentiles, as in 1,99");
  Interval interval;
  detail::parse_value(std::string(parts[0]), interval.low, {.low = 0, .high = 100});
  detail::parse_value(std::string(parts[1]), interval.high, {.low = interval.low, .high = 100, .excludes_low = true});
  return interval;
}

/// A file that appears whole at `commit`, or a pipe or device.
class Destination {
 public:
  Destination(const std::optional<Path>& path, bool overwrite) {
    if (!path || *path == "-") {
      stream_.reset(new File(File::standard_output()));  // NOLINT(modernize-make-unique): a File does not move
    } else if (std::filesystem::is_other(*path)) {
      stream_ = std::make_unique<File>(*path, O_WRONLY);
    } else {
      check_output_file(*path, overwrite);
      staged_.emplace(*path);
    }
  }
  File& file() { return staged_ ? staged_->file() : *stream_; }
  void commit() {
    if (staged_) staged_->commit();
  }

 private:
  std::unique_ptr<File> stream_;
  std::optional<StagedFile> staged_;
};

}  // namespace

void CleaningJob::declare(Options& options) {
  options.add("inputs", inputs, "PAGE, ALTO or text files, folders or archives; - is standard input")
      .positional()
      .required();
  options.add("output", output, "The corpus to write (default: standard output)").with_letter('o');
  options.add("rejected", rejected, "A JSONL file for all that is removed");
  options.add("overwrite", overwrite, "Replace these files if they exist");
  options.add("no_filter", no_filter, "Remove nothing");
  options.add("min_confidence", min_confidence, "Remove regions whose lines have a lower mean confidence",
              {.low = 0, .high = 1});
  options.add("min_lines", min_lines, "Remove OCR pages with fewer lines", kNotNegative);
  options.add("keep_duplicates", keep_duplicates, "Keep copies of earlier pages");
  options.add("keep_repeated", keep_repeated, "Keep the headers, footers and stamps that pages repeat");
  options.add("like", like, "Remove pages unlike this sample of the wanted language");
  options.add("min_likeness", min_likeness, "For --like; the sample itself has 1, and other languages about 0");
  options.bind("entropy", entropy, "Remove pages outside these percentiles of character entropy, as in 1,99",
               "LOW,HIGH", parse_percentiles,
               [](Interval interval) { return fmt::format("{},{}", interval.low, interval.high); });
  add_input_format_option(options, input_format);
  declare_threads(options, threads);
}

int64_t clean_corpus(const CleaningJob& given) {
  CleaningJob job = given;
  if (job.no_filter) {
    job.min_confidence = job.min_lines = 0;
    job.keep_duplicates = job.keep_repeated = true;
  }
  require<UsageError>(!job.rejected || normal_absolute(*job.rejected) != normal_absolute(job.output.value_or("-")),
                      "--rejected and --output name the same file");
  ArchiveReader reader(job.inputs);
  reader.piece_bytes = 4 << 20;
  require<UsageError>(!job.entropy || reader.fingerprint(), "--entropy reads the input twice, so it cannot be a pipe");
  Destination output(job.output, job.overwrite);
  std::optional<Destination> rejected;
  if (job.rejected) rejected.emplace(job.rejected, job.overwrite);
  std::optional<LanguageSample> sample;
  if (job.like) sample.emplace(*job.like);

  const Range entropies = job.entropy ? Cleaner(job, sample, nullptr).measure_entropy(reader, *job.entropy) : Range();
  Cleaner cleaner(job, sample, rejected ? &rejected->file() : nullptr);
  cleaner.write(reader, entropies, output.file());
  require(cleaner.pages_read() > 0, "the input holds no page that can be read");
  cleaner.report(entropies);
  if (cleaner.pages_kept() == 0)
    log_warning("the corpus is empty{}", job.no_filter ? "" : "; --no-filter keeps all text");
  if (rejected) rejected->commit();
  output.commit();
  return cleaner.failures();
}

}  // namespace kronika::data
