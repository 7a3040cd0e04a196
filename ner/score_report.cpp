#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"
#include "base/log.h"
#include "ner/score.h"

namespace kronika::ner {
namespace {

std::string percentages(const Measures& measures) {
  return fmt::format("{:>11.2f}{:>8.2f}{:>8.2f}", 100 * measures.precision, 100 * measures.recall, 100 * measures.f1);
}

std::string heading(std::string_view title, size_t width) {
  return fmt::format("{:<{}}{:>11}{:>8}{:>8}", title, width, "precision", "recall", "F1");
}

std::string type_table(const Scores& scores, size_t width) {
  std::string table = heading("type", width) + "     gold  predicted  correct\n";
  const auto add_row = [&](std::string_view name, const Counts& counts) {
    table += fmt::format("{:<{}}{}{:>9}{:>11}{:>9}\n", name, width, percentages(counts.measures()), counts.gold,
                         counts.predicted, counts.correct);
  };
  for (const auto& [label, counts] : scores.types) add_row(label, counts);
  add_row("micro", scores.total);
  return table + fmt::format("{:<{}}{}\n", "macro", width, percentages(scores.macro()));
}

std::string match_table(const Scores& scores, size_t width) {
  std::string table = heading("match", width) + "  correct  incorrect  partial  missed  spurious\n";
  for (size_t kind = 0; kind < scores.matches.size(); ++kind) {
    const Matches& matches = scores.matches[kind];
    table += fmt::format("{:<{}}{}{:>9}{:>11}{:>9}{:>8}{:>10}\n", name_of(static_cast<MatchKind>(kind)), width,
                         percentages(matches.measures()), matches.correct, matches.incorrect, matches.partial,
                         matches.missed, matches.spurious);
  }
  return table;
}

std::string error_list(const Scores& scores) {
  std::string list = "errors\n";
  for (size_t kind = 0; kind < scores.errors.size(); ++kind) {
    list += fmt::format("{}: {}\n", name_of(static_cast<ErrorKind>(kind)), scores.errors[kind].count);
    for (const ErrorExample& example : scores.errors[kind].examples) {
      list += fmt::format("  {}\n", example.place);
      if (!example.gold.empty()) list += fmt::format("    gold       {}\n", example.gold);
      if (!example.predicted.empty()) list += fmt::format("    predicted  {}\n", example.predicted);
    }
  }
  return list;
}

Json measures_json(const Measures& measures) {
  return {{"precision", measures.precision}, {"recall", measures.recall}, {"f1", measures.f1}};
}

Json counts_json(const Counts& counts) {
  Json value = measures_json(counts.measures());
  value.update({{"gold", counts.gold}, {"predicted", counts.predicted}, {"correct", counts.correct}});
  return value;
}

}  // namespace

std::string format_scores(const Scores& scores) {
  size_t width = std::string_view("partial").size();
  for (const auto& [label, counts] : scores.types) width = std::max(width, label.size());
  std::string text = type_table(scores, width);
  if (const auto& interval = scores.f1_interval) {
    text +=
        fmt::format("95% interval of micro F1: {:.2f} to {:.2f}\n", 100 * interval->front(), 100 * interval->back());
  }
  if (scores.left_out) {
    text += fmt::format("left out as breaking the tag scheme: {} gold and {} predicted entities\n",
                        scores.left_out->gold, scores.left_out->predicted);
  }
  return fmt::format("{}\n{}\n{}", text, match_table(scores, width), error_list(scores));
}

Json scores_to_json(const Scores& scores) {
  Json value = counts_json(scores.total);
  value["macro"] = measures_json(scores.macro());
  value["types"] = Json::object();
  for (const auto& [label, counts] : scores.types) value["types"][label] = counts_json(counts);
  value["confusion"] = scores.confusion;
  if (scores.f1_interval) value["f1_interval"] = *scores.f1_interval;
  if (scores.left_out) value["left_out"] = {{"gold", scores.left_out->gold}, {"predicted", scores.left_out->predicted}};
  for (size_t kind = 0; kind < scores.matches.size(); ++kind) {
    const Matches& matches = scores.matches[kind];
    Json& entry = value["matches"][name_of(static_cast<MatchKind>(kind))] = measures_json(matches.measures());
    entry.update({{"correct", matches.correct},
                  {"incorrect", matches.incorrect},
                  {"partial", matches.partial},
                  {"missed", matches.missed},
                  {"spurious", matches.spurious}});
  }
  for (size_t kind = 0; kind < scores.errors.size(); ++kind) {
    Json examples = Json::array();
    for (const ErrorExample& example : scores.errors[kind].examples) {
      examples.push_back({{"place", example.place}, {"gold", example.gold}, {"predicted", example.predicted}});
    }
    value["errors"][name_of(static_cast<ErrorKind>(kind))] = {{"count", scores.errors[kind].count},
                                                              {"examples", examples}};
  }
  return value;
}

std::string format_scores_as_json(const Scores& scores) {
  return scores_to_json(scores).dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

void warn_of_unshared_types(const Scores& scores) {
  const auto shared = [](const auto& type) { return type.second.gold > 0 && type.second.predicted > 0; };
  if (scores.total.gold == 0 || scores.total.predicted == 0 || std::ranges::any_of(scores.types, shared)) return;
  log_warning("the gold and predicted entities share no type; --labels renames them");
}

}  // namespace kronika::ner
