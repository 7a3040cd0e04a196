#include "train/run/model_card.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/json.h"
#include "base/lines.h"
#include "base/version.h"
#include "train/run/metrics.h"
#include "train/settings.h"

namespace kronika::train {
namespace {

constexpr std::string_view kCardMark = "<!-- kronika writes this file anew until this line is removed. -->";

/// A hub name for a folder in its cache, `run` for `run/model`, and else the last part.
std::string published_name(const std::string& text) {
  const Path path = normal_absolute(text.substr(0, text.find("::")));
  std::string name = (path.filename() == "model" ? path.parent_path() : path).filename();
  const std::string repository = path.parent_path().parent_path().filename();
  if (path.parent_path().filename() == "snapshots" && repository.starts_with("models--")) {
    name = repository.substr(std::string_view("models--").size());
    if (const size_t dashes = name.find("--"); dashes != std::string::npos) name.replace(dashes, 2, "/");
  }
  return name + text.substr(std::min(text.find("::"), text.size()));
}

std::string code_cell(std::string text) {
  std::ranges::replace_if(text, [](unsigned char byte) { return byte < ' ' || byte == '`' || byte == '|'; }, ' ');
  return fmt::format("`{}`", text);
}

std::string score_lines(const Path& run) {
  std::string lines;
  const Curves curves = read_curves(run);
  if (curves.contains("validation_loss") && curves.contains("validation_perplexity")) {
    lines += fmt::format("The validation loss is {:.3f}, a perplexity of {:.2f}.\n",
                         curves.at("validation_loss").back().value, curves.at("validation_perplexity").back().value);
  }
  if (const auto f1 = best_development_f1(curves)) lines += fmt::format("The development F1 is {:.2f}.\n", 100 * *f1);
  if (!std::filesystem::exists(run / "scores.json")) return lines;
  return lines + read_json(run / "scores.json", [](const Json& scores) {
           std::string table = "\n| Test corpus | Precision | Recall | F1 |\n|---|--:|--:|--:|\n";
           for (const auto& [path, counts] : scores.at("corpora").items()) {
             table += "| " + code_cell(published_name(path));
             for (const char* key : {"precision", "recall", "f1"})
               table += fmt::format(" | {:.2f}", 100 * counts.at(key).get<double>());
             table += " |\n";
           }
           return table;
         });
}

}  // namespace

void write_model_card(const Path& run, const Options& options) {
  const Path card = run / "model/README.md";
  if (std::filesystem::exists(card) && read_file(card).find(kCardMark) == std::string::npos) return;
  std::string data;
  std::string recipe;
  bool tags_entities = false;
  for (const Option& option : options.all()) {
    std::vector<std::string> values = option.show();
    std::erase(values, "");
    if (values.empty() || !shapes_the_result(option.key)) continue;
    tags_entities |= option.key == "train";
    const bool is_file = option.type == "PATH";
    for (std::string& value : values) value = code_cell(is_file ? published_name(value) : value);
    (is_file ? data : recipe) += fmt::format("| {} | {} |\n", option.key, fmt::join(values, ", "));
  }
  const std::string scores = score_lines(run);
  write_file_atomically(
      card, fmt::format("---\npipeline_tag: {}\ntags:\n  - kronika\n---\n{}\n\n# {}\n\n{}, trained with kronika {}.\n\n"
                        "## Data\n\n| Role | Name |\n|---|---|\n{}\n## Recipe\n\n| Setting | Value |\n|---|---|\n{}{}",
                        tags_entities ? "token-classification" : "fill-mask", kCardMark, code_cell(published_name(run)),
                        tags_entities ? "A model for named entities" : "A masked language model", kronika::kVersion,
                        data, recipe, scores.empty() ? "" : "\n## Scores\n\n" + scores));
}

}  // namespace kronika::train
