#include "workflow/experiments/results.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/json.h"
#include "base/lines.h"
#include "base/yaml.h"
#include "data/annotation/parsing.h"
#include "data/tokenizer/unicode.h"
#include "train/settings.h"
#include "workflow/experiments/run_record.h"

namespace kronika::workflow {
namespace fs = std::filesystem;
namespace {

constexpr const char* kDevF1 = "dev F1";
constexpr const char* kValidationLoss = "validation loss";
constexpr const char* kPerplexity = "perplexity";

struct FoundRun {
  Path folder;
  RunRecord record;
  Json tests = Json::object();  // by the file's path, or by the name of a split corpus
};

void find_runs(const Path& folder, std::set<Path>& runs) {
  if (fs::exists(folder / kRecordFile) ||
      (fs::exists(folder / train::kMetricsFile) && fs::exists(folder / "config.yaml"))) {
    runs.insert(fs::canonical(folder));
    return;
  }
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (entry.is_directory() && !entry.is_symlink()) find_runs(entry.path(), runs);
  }
}

/// The fewest last parts of each path that tell it from the others.
std::map<std::string, std::string> short_names(const std::set<std::string>& paths) {
  std::map<std::string, std::string> names;
  for (const std::string& path : paths) {
    size_t slash = path.rfind('/');
    const auto shares_end = [&](const std::string& other) {
      return other != path && ("/" + other).ends_with(path.substr(slash));
    };
    while (slash != std::string::npos && slash > 0 && std::ranges::any_of(paths, shares_end))
      slash = path.rfind('/', slash - 1);
    names[path] = data::repaired_utf8(path.substr(slash + 1));
  }
  return names;
}

/// A run that no sweep made gets all of its recipe as its settings.
RunRecord record_from_config(const Path& folder) {
  RunRecord record{.stage = "pretrain", .status = fs::exists(folder / "model") ? "finished" : "running"};
  for (const auto& entry : load_yaml(folder / "config.yaml")) {
    const std::string key = entry.first.Scalar();
    if (key == "train") std::tie(record.stage, record.stage_index) = std::pair("finetune", 1);
    if (key == "test" && !fs::exists(folder / "scores.json")) record.status = "running";
    if (key == "seed" || key == "test" || !train::shapes_the_result(key)) continue;
    const auto values =
        entry.second.IsSequence() ? entry.second.as<std::vector<std::string>>() : std::vector{entry.second.Scalar()};
    record.settings.emplace_back(key, fmt::to_string(fmt::join(values, "\n")));
  }
  return record;
}

FoundRun read_run(const Path& folder) {
  const std::optional<RunRecord> record = RunRecord::read(folder);
  FoundRun run{folder, record ? *record : record_from_config(folder)};
  if (run.record.status != "finished" || !fs::exists(folder / "scores.json")) return run;
  run.tests = read_json(folder / "scores.json", [](const Json& scores) { return scores.at("corpora"); });
  if (run.tests.contains(run.record.test_file)) {
    Json scores = std::move(run.tests[run.record.test_file]);
    run.tests.erase(run.record.test_file);
    run.tests[run.record.test_name] = std::move(scores);
  }
  return run;
}

/// Keeps the settings in which the runs differ, with paths made short.
void keep_differences(std::span<FoundRun> runs) {
  std::map<std::string, std::map<std::string, size_t>> counts;
  std::set<std::string> paths;
  const auto parts_of = [](const std::string& value) { return data::split_at(value, '\n'); };
  for (const FoundRun& run : runs) {
    for (const auto& [key, value] : run.record.settings) {
      ++counts[key][value];
      for (const std::string_view part : parts_of(value)) {
        if (part.starts_with('/')) paths.emplace(part);
      }
    }
  }
  const auto names = short_names(paths);
  for (FoundRun& run : runs) {
    std::erase_if(run.record.settings,
                  [&](const auto& setting) { return counts[setting.first][setting.second] == runs.size(); });
    for (auto& [key, value] : run.record.settings) {
      std::vector<std::string> parts;
      for (const std::string_view part : parts_of(value))
        parts.emplace_back(part.starts_with('/') ? names.at(std::string(part)) : part);
      value = fmt::to_string(fmt::join(parts, "+"));
    }
  }
}

void add_run(const FoundRun& run, const std::map<std::string, std::string>& test_names, ResultRow& row) {
  const train::Curves& curves = row.curves.emplace_back(train::read_curves(run.folder));
  ++(run.record.status == "finished" ? row.finished : row.unfinished);
  if (run.record.status != "finished") return;
  if (const auto f1 = train::best_development_f1(curves)) row.figures[kDevF1].values.push_back(100 * *f1);
  for (const auto& [column, key] :
       {std::pair(kValidationLoss, "validation_loss"), {kPerplexity, "validation_perplexity"}}) {
    if (curves.contains(key)) row.figures[column].values.push_back(curves.at(key).back().value);
  }
  for (const auto& [path, scores] : run.tests.items()) {
    const std::string column = test_names.at(path) + " F1";
    row.figures[column].values.push_back(100 * scores.at("f1").get<double>());
    TestResult& result = row.tests[column];
    for (const auto& [type, counts] : scores.at("types").items()) {
      if (counts.at("gold") > 0) result.f1_by_type[type].values.push_back(100 * counts.at("f1").get<double>());
    }
    const Json confusion = scores.value("confusion", Json::object());
    for (const auto& [gold, cells] : confusion.items()) {
      for (const auto& [predicted, count] : cells.items()) result.confusion[gold][predicted] += count.get<int64_t>();
    }
  }
}

void mark_selected(ResultTable& table) {
  if (table.selected_axes.empty()) return;
  std::map<Settings, std::pair<double, ResultRow*>> best;
  for (ResultRow& row : table.rows) {
    const bool by_f1 = row.figures.contains(kDevF1);
    if (row.unfinished > 0 || (!by_f1 && !row.figures.contains(kValidationLoss))) continue;
    const double score = by_f1 ? row.figures[kDevF1].mean() : -row.figures[kValidationLoss].mean();
    Settings others = row.settings;
    std::erase_if(others,
                  [&](const auto& setting) { return std::ranges::count(table.selected_axes, setting.first) > 0; });
    auto& leader = best.try_emplace(others, score, &row).first->second;
    if (score > leader.first) leader = {score, &row};
  }
  for (const auto& [settings, leader] : best) leader.second->selected = true;
}

ResultTable table_of(std::vector<FoundRun> runs, bool swept) {
  if (!swept) keep_differences(runs);
  std::ranges::stable_sort(runs, {}, [](const FoundRun& run) { return run.record.order; });
  ResultTable table{.title = runs.front().record.stage, .selected_axes = runs.front().record.selected_axes};
  std::set<std::string> tests;
  for (const FoundRun& run : runs) {
    for (const auto& [path, scores] : run.tests.items()) tests.insert(path);
  }
  const auto test_names = short_names(tests);
  for (const FoundRun& run : runs) {
    for (const auto& [axis, value] : run.record.settings) {
      if (std::ranges::count(table.axes, axis) == 0) table.axes.push_back(axis);
    }
    auto row = std::ranges::find(table.rows, run.record.settings, &ResultRow::settings);
    if (row == table.rows.end()) row = table.rows.insert(row, {run.record.settings});
    try {
      add_run(run, test_names, *row);
    } catch (const Json::exception&) {
      throw Error("{}: the file is damaged", (run.folder / "scores.json").string());
    }
  }
  table.columns = {kValidationLoss, kPerplexity, kDevF1};
  for (const auto& [path, name] : test_names) table.columns.push_back(name + " F1");
  std::erase_if(table.columns, [&table](const std::string& column) {
    return std::ranges::none_of(table.rows, [&column](const ResultRow& row) { return row.figures.contains(column); });
  });
  mark_selected(table);
  return table;
}

}  // namespace

double Sample::mean() const { return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size()); }

std::optional<double> Sample::deviation() const {
  if (values.size() < 2) return std::nullopt;
  const double middle = mean();
  double squares = 0;
  for (const double value : values) squares += (value - middle) * (value - middle);
  return std::sqrt(squares / static_cast<double>(values.size() - 1));
}

std::vector<ResultTable> collect_results(std::span<const Path> folders) {
  std::set<Path> found;
  for (const Path& folder : folders) {
    require(fs::is_directory(folder), "{}: there is no such folder", folder.string());
    std::set<Path> own;
    find_runs(folder, own);
    require(!own.empty(), "{}: there is no run in it", folder.string());
    found.merge(own);
  }
  // Runs of two sweeps are never averaged, whatever their settings are called.
  std::map<std::tuple<Path, size_t, std::string>, std::vector<FoundRun>> stages;
  std::set<Path> sweeps;
  for (const Path& folder : found) {
    FoundRun run = read_run(folder);
    Path sweep;
    if (fs::exists(folder / kRecordFile)) {
      sweep = folder.parent_path().parent_path();
      if (!run.record.settings.empty()) sweep = sweep.parent_path();
      sweeps.insert(sweep);
    }
    stages[{sweep, run.record.stage_index, run.record.stage}].push_back(std::move(run));
  }
  std::vector<ResultTable> tables;
  for (auto& [key, runs] : stages) {
    const Path& sweep = std::get<0>(key);
    ResultTable& table = tables.emplace_back(table_of(std::move(runs), !sweep.empty()));
    if (sweeps.size() > 1 && !sweep.empty()) table.title = fmt::format("{}/{}", sweep.filename().string(), table.title);
  }
  return tables;
}

}  // namespace kronika::workflow
