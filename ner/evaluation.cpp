#include "ner/evaluation.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/json.h"
#include "base/log.h"
#include "base/progress.h"

namespace kronika::ner {
namespace {

void warn_of_unknown_labels(const Scheme& scheme, const Corpus& corpus) {
  std::vector<std::string> unknown = data::labels_of(corpus.documents);
  const std::vector<std::string> known = scheme.labels();
  std::erase_if(unknown, [&known](const std::string& label) { return std::ranges::binary_search(known, label); });
  if (unknown.empty()) return;
  log_warning("{}: the model cannot find {}, which count as missed; --labels renames or drops types", corpus.name,
              fmt::join(unknown, ", "));
}

}  // namespace

std::vector<Corpus> read_corpora(std::span<const Path> paths, const data::ReadOptions& options) {
  std::vector<Corpus> corpora;
  for (const Path& path : paths) {
    const bool named_before = std::ranges::count(corpora, data::corpus_path(path).string(), &Corpus::name) > 0;
    corpora.push_back({named_before ? path : data::corpus_path(path), data::read_documents(path, options)});
  }
  return corpora;
}

std::string Report::table() const {
  std::string text;
  for (const auto& [name, scores] : corpora)
    text += fmt::format("{}{}\n{}", text.empty() ? "" : "\n", name, format_scores(scores));
  return text;
}

std::string Report::json() const {
  Json result = scores_to_json(together);
  for (const auto& [name, scores] : corpora) result["corpora"][name] = scores_to_json(scores);
  return result.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::optional<Report> evaluate(Tagger& tagger, std::span<const Corpus> corpora, const ScoreOptions& options,
                               const std::function<bool()>& go_on) {
  Report report;
  std::vector<data::Document> all_gold;
  std::vector<data::Document> all_predicted;
  for (const Corpus& corpus : corpora) {
    warn_of_unknown_labels(tagger.scheme(), corpus);
    std::vector<data::Document> predicted = corpus.documents;
    Progress progress("tagging", 1);
    const bool done = tagger.tag(predicted, [&](double share) {
      progress.update(share, corpus.name);
      return !go_on || go_on();
    });
    if (!done) return std::nullopt;
    report.corpora.emplace_back(corpus.name, score(corpus.documents, predicted, options));
    all_gold.insert(all_gold.end(), corpus.documents.begin(), corpus.documents.end());
    std::ranges::move(predicted, std::back_inserter(all_predicted));
  }
  report.together = corpora.size() == 1 ? report.corpora[0].second : score(all_gold, all_predicted, options);
  return report;
}

}  // namespace kronika::ner
