#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/options.h"
#include "data/annotation/document.h"
#include "data/annotation/format.h"
#include "data/annotation/label_map.h"

namespace kronika::data {

/// Of one file or member of an archive, unpacked.
constexpr size_t kMaxAnnotatedBytes = size_t{512} << 20;

enum class MalformedTags { error, outside };
std::string_view name_of(MalformedTags treatment);

struct ReadOptions {
  /// Recognised in each file if not given.
  std::optional<Format> input_format;
  /// The tag columns of CoNLL, or EstNER's levels, separated by commas: numbers from 1, or names from the header.
  std::string column;
  MalformedTags malformed_tags = MalformedTags::error;
  /// A folder or archive with the texts that a Label Studio export names by URL.
  std::optional<Path> texts;
  LabelMap labels;
  /// False for text to be tagged: then a file in no known format is plain text, and CoNLL needs no tags. Not an option.
  bool annotated = true;

  /// If set, an OCR page that cannot be read is told here and skipped; else it is an Error.
  std::function<void(const Error&)> on_broken_page;
  /// Told how many entities of a document the label maps have dropped or merged.
  std::function<void(size_t)> on_unmapped;

  /// --input-format, --column, --malformed-tags, --texts and --labels.
  void declare(Options& options);
};

using DocumentSink = std::function<void(Document&&)>;

/// Hands over the documents of files, folders, tar or zip archives and standard input (`-`), compressed or not, in
/// order, holding one file in memory at a time. Words and sentences are there only if the format has them.
///
/// A path may carry settings for that corpus alone, each after `::`: a label map, applied before `options.labels`, or
/// one of the options, as in `cnec/train.txt::cnec,outermost` or `dev.tsv::--column=3::PER=p,*=`.
void for_each_document(std::span<const Path> corpora, const ReadOptions& options, const DocumentSink& sink);
std::vector<Document> read_documents(std::span<const Path> corpora, const ReadOptions& options);
std::vector<Document> read_documents(const Path& corpus, const ReadOptions& options);
/// The path without its settings.
Path corpus_path(const Path& corpus);

/// Reads one file's content from memory; `name` is for messages and ids. For brat, `content` is the .ann file and
/// `brat_text` the .txt.
std::vector<Document> parse_documents(std::string_view content, std::string_view name, const ReadOptions& options,
                                      std::string_view brat_text = {});

}  // namespace kronika::data
