#include "data/annotation/read.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/lines.h"
#include "base/log.h"
#include "data/annotation/corpus_files.h"
#include "data/annotation/parsing.h"
#include "data/corpus/ocr/ocr_file.h"

namespace kronika::data {
namespace {

constexpr std::string_view kSettingMark = "::";

/// Reads the files of one corpus, which share their options, label maps and warnings.
class CorpusReader {
 public:
  CorpusReader(const ReadOptions& options, std::vector<LabelMap> maps, const DocumentSink& sink)
      : options_(options), maps_(std::move(maps)), sink_(sink), texts_(options.texts) {}

  void parse(const CorpusFile& file, std::string_view brat_text = {}) {
    try {
      const std::optional<Format> format = choose_format(file, options_, notes_);
      if (!format) return;
      for (Document& document : parse_file(file, *format, options_, notes_, texts_, brat_text)) {
        hand_over(std::move(document));
      }
    } catch (const BrokenPageError& failure) {
      if (!options_.on_broken_page) throw;
      options_.on_broken_page(failure);
    } catch (const MalformedTagsError& failure) {
      malformed_.append(malformed_.empty() ? "" : "\n").append(failure.what());
    }
  }

  void read(const Path& path) {
    const bool pairs = options_.input_format ? options_.input_format == Format::brat : options_.annotated;
    const auto visit = [&](CorpusFile&& file) {
      const Path extension = file.relative.extension();
      if (pairs && (extension == ".ann" || extension == ".txt")) {
        pair(std::move(file));
      } else if (file.named || (extension != ".ann" && extension != ".conf" && options_.input_format != Format::brat)) {
        parse(file);
      }
    };
    for_each_corpus_file(path, visit);
    if (waiting_.size() == 1 && waiting_.begin()->second.named) {
      const Path partner = Path(path).replace_extension(path.extension() == ".ann" ? ".txt" : ".ann");
      if (std::filesystem::exists(partner)) pair({partner, partner.filename(), true, read_text(partner)});
    }
    for (const auto& [stem, file] : waiting_) {
      require(file.relative.extension() != ".ann", "{}: its text, {}.txt, is missing", file.name, stem);
      require(options_.input_format != Format::brat, "{}: its annotations, {}.ann, are missing", file.name, stem);
      parse(file);
    }
    check_tags();
    notes_.log();
    require(document_count_ > 0, "{}: there are no documents in it", InputFile{path}.name());
    warn_of_labels(InputFile{path}.name());
  }

  void check_tags() const { require(malformed_.empty(), "{}", malformed_); }

 private:
  static std::string read_text(const Path& path) {
    std::string content;
    if (std::filesystem::is_empty(path)) return content;
    for_each_corpus_file(path, [&](CorpusFile&& file) { content = std::move(file.content); });
    return content;
  }

  /// brat keeps a document in two files, which an archive may hold in any order.
  void pair(CorpusFile file) {
    const std::string stem = Path(file.relative).replace_extension();
    auto partner = waiting_.extract(stem);
    if (!partner) {
      waiting_bytes_ += file.content.size();
      require(waiting_bytes_ <= kMaxAnnotatedBytes, "{}: more than {} MiB of .txt files; pass --input-format",
              file.name, kMaxAnnotatedBytes >> 20);
      waiting_.emplace(stem, std::move(file));
      return;
    }
    CorpusFile& other = partner.mapped();
    waiting_bytes_ -= other.content.size();
    require(other.relative != file.relative, "{}: the file is there twice", file.name);
    if (file.relative.extension() != ".ann") std::swap(file, other);
    check_text(other.content, other.name);
    parse(file, other.content);
  }

  void hand_over(Document&& document) {
    ++document_count_;
    for (const Entity& entity : document.entities) ++label_counts_[entity.label];
    const size_t read = document.entities.size();
    for (const LabelMap& map : maps_) map.apply(document);
    if (options_.on_unmapped && read > document.entities.size()) options_.on_unmapped(read - document.entities.size());
    if (malformed_.empty()) sink_(std::move(document));
  }

  /// Of rules that match nothing and, without a map, of rare labels that are a slip away from a common one.
  void warn_of_labels(const std::string& name) const {
    constexpr int64_t kCommon = 100;
    constexpr int64_t kRare = 10;
    std::vector<std::string> labels;
    std::vector<std::string> common;
    for (const auto& [label, count] : label_counts_) {
      labels.push_back(label);
      if (count >= kCommon && label.size() > 2) common.push_back(label);
    }
    if (!maps_.empty()) {
      for (const std::string& pattern : maps_.front().idle_patterns(labels)) {
        log_warning("{}: the label map names {}, which is no label there{}", name, pattern,
                    Options::suggestion(pattern, labels));
      }
      return;
    }
    for (const auto& [label, count] : label_counts_) {
      const std::string hint = count < kRare ? Options::suggestion(label, common) : "";
      if (!hint.empty()) log_warning("{}: the label {} is rare ({}){} --labels renames it", name, label, count, hint);
    }
  }

  const ReadOptions& options_;
  std::vector<LabelMap> maps_;
  const DocumentSink& sink_;
  PageTexts texts_;
  Notes notes_;
  std::string malformed_;
  std::map<std::string, CorpusFile> waiting_;  // by path without extension
  size_t waiting_bytes_ = 0;
  int64_t document_count_ = 0;
  std::map<std::string, int64_t> label_counts_;
};

void apply_setting(const std::string& setting, ReadOptions& target) {
  Options options;
  target.declare(options);
  const size_t sign = setting.find('=');
  const std::string flag = setting.substr(0, sign);
  const auto option = std::ranges::find(options.all(), flag, &Option::flag);
  require<UsageError>(option != options.all().end() && sign != std::string::npos,
                      "::{}: expected an option for reading, as in ::--column=3", setting);
  option->set(setting.substr(sign + 1), flag);
}

}  // namespace

std::string_view name_of(MalformedTags treatment) { return treatment == MalformedTags::error ? "error" : "O"; }

void ReadOptions::declare(Options& options) {
  add_input_format_option(options, input_format);
  options.add("column", column, "The columns of tags, by number from 1 or by name, as in 3,4 (default: found)");
  options.add_choice("malformed_tags", malformed_tags, "Stop at malformed tags, or read them as O",
                     {MalformedTags::error, MalformedTags::outside});
  options.add("texts", texts, "A folder or archive of the texts that a Label Studio export names by URL");
  options.bind(
      "labels", labels, "A label map, such as PER=p,LOC+GPE=g,MISC=,outermost; for one corpus, write FILE::RULES",
      "RULES", [](const std::string& rules) { return LabelMap(rules); },
      [](const LabelMap& map) { return map.text(); });
}

Path corpus_path(const Path& corpus) {
  std::error_code ignored;
  if (std::filesystem::exists(corpus, ignored)) return corpus;
  return corpus.native().substr(0, corpus.native().find(kSettingMark));
}

void for_each_document(std::span<const Path> corpora, const ReadOptions& options, const DocumentSink& sink) {
  for (const Path& corpus : corpora) {
    const Path path = corpus_path(corpus);
    ReadOptions own = options;
    std::vector<LabelMap> maps;
    for (std::string rest = corpus.native().substr(path.native().size()); !rest.empty();) {
      rest.erase(0, kSettingMark.size());
      const std::string setting = rest.substr(0, rest.find(kSettingMark));
      rest.erase(0, setting.size());
      if (setting.starts_with("--")) {
        apply_setting(setting, own);
      } else {
        maps.emplace_back(setting);
      }
    }
    if (!own.labels.empty()) maps.push_back(own.labels);
    CorpusReader(own, std::move(maps), sink).read(path);
  }
}

std::vector<Document> read_documents(std::span<const Path> corpora, const ReadOptions& options) {
  std::vector<Document> documents;
  for_each_document(corpora, options, [&](Document&& document) { documents.push_back(std::move(document)); });
  return documents;
}

std::vector<Document> read_documents(const Path& corpus, const ReadOptions& options) {
  return read_documents(std::span(&corpus, 1), options);
}

std::vector<Document> parse_documents(std::string_view content, std::string_view name, const ReadOptions& options,
                                      std::string_view brat_text) {
  if (content.starts_with(kByteOrderMark)) content.remove_prefix(kByteOrderMark.size());
  check_text(brat_text, name);
  std::vector<Document> documents;
  const DocumentSink sink = [&](Document&& document) { documents.push_back(std::move(document)); };
  CorpusReader reader(options, {options.labels}, sink);
  reader.parse({std::string(name), name, true, std::string(content)}, brat_text);
  reader.check_tags();
  return documents;
}

}  // namespace kronika::data
