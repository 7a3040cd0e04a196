#include "data/annotation/split.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/log.h"
#include "base/random.h"
#include "data/annotation/segment.h"

namespace kronika::data {
namespace {

constexpr std::string_view kSplitSummary = "split.tsv";
constexpr std::array kPartNames{"train", "dev", "test"};
enum PartIndex : size_t { kTrain, kDev, kTest };

/// Sentences of one document that go to one part.
struct Passage {
  size_t document;
  Range sentences;
  size_t group;
};

struct Grouping {
  std::vector<Passage> passages;
  std::vector<size_t> words;  // of each group
};

/// Running text is cut into passages of `passage_sentences`, or not at all if that is 0; a bag into single sentences.
Grouping group_passages(std::span<const Document> documents, size_t passage_sentences) {
  Grouping grouping;
  std::map<std::string_view, size_t> by_text;
  std::map<std::string_view, size_t> by_id;
  for (size_t index = 0; index < documents.size(); ++index) {
    const Document& document = documents[index];
    const size_t count = document.sentences.size();
    const bool whole = document.consecutive && passage_sentences == 0;
    const size_t step = whole ? count : document.consecutive ? passage_sentences : 1;
    for (size_t begin = 0; begin < count; begin += step) {
      const Range sentences{begin, std::min(begin + step, count)};
      const Range words{document.sentences[begin].begin, document.sentences[sentences.end - 1].end};
      size_t group = grouping.words.size();
      if (whole && by_id.contains(document.id)) group = by_id[document.id];
      const size_t twin = by_text.emplace(document.slice(document.bytes_of(words)), group).first->second;
      group = whole ? by_id.emplace(document.id, twin).first->second : twin;
      grouping.words.resize(std::max(grouping.words.size(), group + 1));
      grouping.words[group] += words.size();
      grouping.passages.push_back({index, sentences, group});
    }
  }
  return grouping;
}

Grouping choose_grouping(std::span<const Document> documents, std::optional<SplitUnit> unit, size_t parts) {
  constexpr size_t kLongestPassage = 20;
  constexpr size_t kPassagesPerPart = 30;
  Grouping grouping = group_passages(documents, unit == SplitUnit::sentence ? 1 : 0);
  const auto running = std::ranges::count(documents, true, &Document::consecutive);
  require(unit != SplitUnit::document || running == std::ssize(documents),
          "the corpus marks no documents; split it --by sentence");
  if (!unit && grouping.words.size() < parts && running > 0) {
    size_t sentences = 0;
    for (const Document& document : documents) sentences += document.sentences.size();
    const size_t length = std::clamp<size_t>(sentences / parts / kPassagesPerPart, 1, kLongestPassage);
    log_info("too few documents for {} parts; splitting by passages of {} sentences", parts, length);
    grouping = group_passages(documents, length);
  }
  require(grouping.words.size() >= parts, "{} parts cannot be made of {} different {}s", parts, grouping.words.size(),
          name_of(unit.value_or(SplitUnit::sentence)));
  return grouping;
}

/// Deals the groups in `order` out to consecutive parts, by their shares of the words. A part with a share gets at
/// least one group while there are any.
std::vector<size_t> deal(std::span<const size_t> order, std::span<const size_t> words, std::span<const double> shares) {
  double total = 0;
  for (const size_t group : order) total += static_cast<double>(words[group]);
  std::vector<size_t> part_of(words.size());
  auto waiting = static_cast<size_t>(std::ranges::count_if(shares, [](double share) { return share > 0; }));
  double dealt = 0;
  double goal = 0;
  size_t next = 0;
  for (size_t part = 0; part < shares.size(); ++part) {
    if (shares[part] <= 0) continue;
    goal += shares[part] * total;
    --waiting;
    for (const size_t first = next; next < order.size(); ++next) {
      const auto size = static_cast<double>(words[order[next]]);
      if (next > first && waiting > 0 && (dealt + size / 2 > goal || order.size() - next <= waiting)) break;
      dealt += size;
      part_of[order[next]] = part;
    }
  }
  return part_of;
}

SplitPart write_part(std::span<const Document> documents, std::span<const Passage> passages,
                     const WriteOptions& options) {
  SplitPart part;
  DocumentWriter writer(options);
  for (size_t index = 0; index < passages.size();) {
    const size_t source = passages[index].document;
    const Document& document = documents[source];
    Document piece;
    if (passages[index].sentences.size() == document.sentences.size()) {
      piece = document;
      ++index;
    } else {
      // The sentences of a bag make one bag again; those of running text stay together as far as they are neighbours.
      std::vector<Range> runs{passages[index].sentences};
      for (++index; index < passages.size() && passages[index].document == source; ++index) {
        if (document.consecutive && passages[index].sentences.begin != runs.back().end) break;
        runs.push_back(passages[index].sentences);
      }
      piece = excerpt(document, runs);
      if (document.consecutive) piece.id += fmt::format("#{}", runs.front().begin + 1);
    }
    writer.write(piece);
    part.sentences += piece.sentences.size();
    part.words += piece.words.size();
    part.entities += piece.entities.size();
  }
  writer.finish();
  return part;
}

}  // namespace

std::string_view name_of(SplitUnit unit) { return unit == SplitUnit::document ? "document" : "sentence"; }

void SplitJob::declare(Options& options) {
  options.add("corpus", inputs, "Annotated files, folders or archives").positional().required();
  options.add("output", writing.output, "The folder to write").with_letter('o').required();
  options.add("dev", dev, "The share of the words for development", kBelowOne);
  options.add("test", test, "The share of the words for testing (default: 0.1)", kBelowOne);
  options.add("folds", folds, "Make this many splits, each testing on another part", {.low = 2, .high = 100});
  options.add("seed", seed, "Decides what goes where", kNotNegative);
  options.add_choice("by", by, "What stays whole (default: documents, if there are enough)",
                     {SplitUnit::document, SplitUnit::sentence});
  writing.declare_format(options, "conll for CoNLL input, else jsonl");
  options.add("overwrite", writing.overwrite, "Replace an earlier split in that folder");
  reading.declare(options);
}

std::vector<SplitPart> split_corpus(const SplitJob& job) {
  require<UsageError>(!job.folds || !job.test, "with --folds each fold is the test set in turn; leave out --test");
  const double test = job.folds ? 1.0 / *job.folds : job.test.value_or(0.1);
  require<UsageError>(job.dev + test < 1, "the shares of dev and test leave nothing to train on");
  check_output_folder(*job.writing.output, kSplitSummary, job.writing.overwrite);

  std::vector<Document> documents = read_documents(job.inputs, job.reading);
  const bool conll = std::ranges::none_of(documents, [](const Document& each) { return each.word_lines.empty(); });
  for (Document& document : documents) segment(document);
  const size_t parts = std::max(job.folds.value_or(0), 1 + (job.dev > 0 ? 1 : 0) + (test > 0 ? 1 : 0));
  const Grouping grouping = choose_grouping(documents, job.by, parts);
  std::vector<size_t> order(grouping.words.size());
  for (size_t index = 0; index < order.size(); ++index) order[index] = Random(job.seed).shuffled(index, order.size());
  const std::vector<size_t> fold_of =
      deal(order, grouping.words, job.folds ? std::vector(*job.folds, test) : std::vector{test, 1 - test});

  StagedFolder folder(*job.writing.output);
  WriteOptions writing = job.writing;
  writing.format = writing.format.value_or(conll ? Format::conll : Format::jsonl);
  std::vector<SplitPart> written;
  std::string summary = "file\tsentences\twords\tentities\n";
  for (size_t fold = 0; fold < static_cast<size_t>(job.folds.value_or(1)); ++fold) {
    // Development takes from the groups after the test fold, so that it too changes from fold to fold.
    std::vector<size_t> rest = order;
    std::ranges::rotate(rest, std::ranges::find_if(rest, [&](size_t group) { return fold_of[group] > fold; }));
    std::erase_if(rest, [&](size_t group) { return fold_of[group] == fold; });
    require(job.dev == 0 || rest.size() > 1,
            "too little is left for both train and dev; pass --dev 0 or --by sentence");
    const double dev = job.dev / (1 - test);
    const std::vector<size_t> in_training = deal(rest, grouping.words, std::array{dev, 1 - dev});

    std::array<std::vector<Passage>, kPartNames.size()> passages;
    for (const Passage& passage : grouping.passages) {
      passages[fold_of[passage.group] == fold    ? kTest
               : in_training[passage.group] == 1 ? kTrain
                                                 : kDev]
          .push_back(passage);
    }
    const Path subfolder = job.folds ? fmt::format("fold-{}", fold + 1) : "";
    std::filesystem::create_directories(folder.path() / subfolder);
    for (size_t part = 0; part < passages.size(); ++part) {
      if (passages[part].empty()) continue;
      const Path file = subfolder / fmt::format("{}{}", kPartNames[part], extension_of(*writing.format));
      writing.output = folder.path() / file;
      SplitPart& counts = written.emplace_back(write_part(documents, passages[part], writing));
      counts.file = file;
      summary += fmt::format("{}\t{}\t{}\t{}\n", file.string(), counts.sentences, counts.words, counts.entities);
    }
  }
  File::create(folder.path() / kSplitSummary).write(summary);
  folder.commit();
  return written;
}

}  // namespace kronika::data
