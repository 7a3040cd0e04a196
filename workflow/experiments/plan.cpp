#include "workflow/experiments/plan.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/checksum.h"
#include "base/yaml.h"
#include "data/annotation/read.h"
#include "ner/finetune_settings.h"
#include "train/pretrain.h"

namespace kronika::workflow {
namespace {

constexpr size_t kMaxRuns = 10'000;

struct Axis {
  std::string name;
  std::vector<std::pair<std::string, Assignments>> values;
};

/// Letters of any script stay, and signs that a path or a shell would read do not.
std::string folder_name(std::string text) {
  constexpr size_t kMaxBytes = 120;
  const std::string hash = Checksum().add(text).hex().substr(0, 8);
  const auto is_special = [](unsigned char byte) {
    return byte < 0x80 && std::isalnum(byte) == 0 &&
           std::string_view("_-+.,=").find(static_cast<char>(byte)) == std::string::npos;
  };
  if (text.size() <= kMaxBytes && !text.starts_with('.') && std::ranges::none_of(text, is_special)) return text;
  std::ranges::replace_if(text, is_special, '_');
  size_t size = std::min(text.size(), kMaxBytes);
  while (size < text.size() && (text[size] & 0xC0) == 0x80) --size;
  return fmt::format("{}{}-{}", text.starts_with('.') ? "_" : "", text.substr(0, size), hash);
}

class PlanReader {
 public:
  explicit PlanReader(Path file) : file_(std::move(file)) {}

  SweepPlan read(const std::optional<Path>& output) {
    const YAML::Node root = load_yaml(file_);
    const bool staged = root.IsMap() && root["stages"];
    check_keys(root, staged ? Keys{"output", "seeds", "stages"} : with(stage_keys(), "output"));
    require<UsageError>(output || root["output"], "{}: name the sweep's folder, with `output:` or --output",
                        file_.string());
    plan_.output = output ? *output : Path(scalar(root["output"]));
    if (!staged) {
      add_stage(root, root);
      return plan_;
    }
    expect(root["stages"].IsSequence() && root["stages"].size() > 0, root["stages"], "expected a list of stages");
    for (const YAML::Node& stage : root["stages"]) {
      check_keys(stage, stage_keys());
      add_stage(stage, root);
    }
    return plan_;
  }

 private:
  using Keys = std::vector<std::string>;

  static Keys stage_keys() { return {"name", "command", "options", "grid", "select", "seeds", "folds", "dev_share"}; }
  static Keys with(Keys keys, const char* more) {
    keys.emplace_back(more);
    return keys;
  }

  std::string place(const YAML::Node& node) const {
    return fmt::format("{}:{}", file_.string(), std::max(node.Mark().line, 0) + 1);
  }
  void expect(bool condition, const YAML::Node& node, std::string_view complaint) const {
    require<UsageError>(condition, "{}: {}", place(node), complaint);
  }
  std::string scalar(const YAML::Node& node) const {
    expect(node.IsScalar(), node, "expected one value");
    return node.Scalar();
  }
  Keys scalars(const YAML::Node& node) const {
    if (!node.IsSequence()) return {scalar(node)};
    Keys values;
    for (const YAML::Node& value : node) values.push_back(scalar(value));
    return values;
  }
  template <class Number>
  Number number(const YAML::Node& node, Bounds bounds) const {
    Number value{};
    Options().add("", value, "", bounds).set(scalar(node), place(node));
    return value;
  }

  void check_keys(const YAML::Node& map, const Keys& known) const {
    expect(map.IsMap(), map, "expected lines of the form \"key: value\"");
    std::set<std::string> seen;
    for (const auto& entry : map) {
      const std::string key = Options::key_of(scalar(entry.first));
      expect(known.empty() || std::ranges::count(known, entry.first.Scalar()) > 0, entry.first,
             fmt::format("{}: unknown key{}", entry.first.Scalar(), Options::suggestion(key, known)));
      expect(seen.insert(key).second, entry.first, key + ": the key is given twice");
    }
  }

  /// Calls `use` with the options of the stage's command.
  void with_command_options(const std::function<void(Options&)>& use) const {
    Options options;
    train::PretrainSettings pretraining;
    ner::FinetuneSettings finetuning;
    Path corpus;
    if (stage_.pretrains) {
      pretraining.declare(options);
    } else {
      finetuning.declare(options);
      options.add("corpus", corpus, "");
    }
    use(options);
  }

  void assign(const YAML::Node& key_node, const YAML::Node& value, Assignments& assignments) const {
    const std::string key = Options::key_of(scalar(key_node));
    const std::string origin = fmt::format("{}: {}", place(key_node), key);
    require<UsageError>(key != "output" && key != "seed", "{}: the sweep sets this; use its `output` and `seeds`",
                        origin);
    require<UsageError>(plan_.stages.empty() || key != model_key(), "{}: a later stage starts from the one before it",
                        origin);
    with_command_options([&](Options& options) {
      Option& option = options.find(key, origin);
      assignments[key] = option.is_list ? scalars(value) : Keys{scalar(value)};
      for (const std::string& text : assignments[key]) option.set(text, origin);
    });
  }

  Assignments assignments_of(const YAML::Node& map) const {
    Assignments assignments;
    check_keys(map, {});
    for (const auto& entry : map) assign(entry.first, entry.second, assignments);
    return assignments;
  }

  /// A list of an option's values, or named sets of options.
  Axis axis_of(const YAML::Node& name, const YAML::Node& values) const {
    expect((values.IsMap() || values.IsSequence()) && values.size() > 0, name,
           "expected a list of values, or named sets of options");
    Axis axis{values.IsMap() ? scalar(name) : Options::key_of(scalar(name))};
    for (const auto& entry : values) {
      Assignments assignments;
      if (!values.IsMap()) assign(name, entry, assignments);
      const std::string label =
          values.IsMap() ? scalar(entry.first) : fmt::to_string(fmt::join(assignments[axis.name], "+"));
      expect(std::ranges::count(axis.values, label, &std::pair<std::string, Assignments>::first) == 0, name,
             label + " is there twice");
      axis.values.emplace_back(label, values.IsMap() ? assignments_of(entry.second) : assignments);
    }
    return axis;
  }

  const char* model_key() const { return stage_.pretrains ? "from" : "model"; }

  /// One run for each model that the stage before hands on: those that differ only in a selected axis are one.
  std::vector<PlannedRun> starting_points() const {
    if (plan_.stages.empty()) return {{}};
    const Stage& before = plan_.stages.back();
    std::vector<PlannedRun> points;
    for (size_t index = 0; index < before.configurations.size(); ++index) {
      Settings settings = before.configurations[index].front().settings;
      std::erase_if(settings,
                    [&](const auto& setting) { return std::ranges::count(before.selected_axes, setting.first) > 0; });
      auto point = std::ranges::find(points, settings, &PlannedRun::settings);
      if (point == points.end()) point = points.insert(point, {.settings = settings});
      point->parents.push_back(index);
    }
    return points;
  }

  std::vector<PlannedRun> grid_points(const YAML::Node& node) {
    std::vector<PlannedRun> points = starting_points();
    const Assignments common = node["options"] ? assignments_of(node["options"]) : Assignments();
    for (PlannedRun& point : points) point.options = common;
    std::map<std::string, std::string> own_axes;  // by the name in the file
    if (node["grid"]) check_keys(node["grid"], {});
    for (const auto& entry : node["grid"]) {
      const Axis axis = axis_of(entry.first, entry.second);
      const bool taken = std::ranges::count(points.front().settings, axis.name, &Settings::value_type::first) > 0;
      const std::string name = own_axes[Options::key_of(axis.name)] = taken ? stage_.name + "." + axis.name : axis.name;
      expect(points.size() * axis.values.size() <= kMaxRuns, entry.first, fmt::format("more than {} runs", kMaxRuns));
      for (const PlannedRun& point : std::exchange(points, {})) {
        for (const auto& [label, assignments] : axis.values) {
          points.emplace_back(point).settings.emplace_back(name, label);
          for (const auto& [key, values] : assignments) points.back().options[key] = values;
        }
      }
    }
    for (const std::string& axis : node["select"] ? scalars(node["select"]) : Keys()) {
      expect(own_axes.contains(Options::key_of(axis)), node["select"], axis + " is no axis of this stage's grid");
      stage_.selected_axes.push_back(own_axes[Options::key_of(axis)]);
    }
    return points;
  }

  /// Turns the run's `corpus` into files to train, select and test on.
  void use_split(PlannedRun& run, int folds, double dev_share) const {
    const std::string corpus = run.options.extract("corpus").mapped().front();
    CorpusSplit split{.name = data::corpus_path(corpus).filename(),
                      .flags = {corpus, "--format=jsonl", fmt::format("--dev={}", dev_share)}};
    if (folds > 0) split.flags.push_back(fmt::format("--folds={}", folds));
    for (const char* key : {"input_format", "column", "malformed_tags", "texts"}) {
      auto option = run.options.extract(key);
      if (option) split.flags.push_back(fmt::format("{}={}", Option{key}.flag(), option.mapped().front()));
    }
    const std::string hash = Checksum().add(fmt::to_string(fmt::join(split.flags, "\n"))).hex().substr(0, 8);
    split.folder = plan_.output / ".splits" / (folder_name(split.name) + "-" + hash);
    const Path parts = folds > 0 ? split.folder / fmt::format("fold-{}", run.fold) : split.folder;
    for (const std::string part : {"train", "dev", "test"}) {
      if (part != "dev" || dev_share > 0)
        run.options[part].insert(run.options[part].begin(), parts / (part + ".jsonl"));
    }
    run.split = std::move(split);
  }

  void check_run(const PlannedRun& run, const YAML::Node& node) const {
    const auto lacks = [&run](const char* key) { return !run.options.contains(key) || run.options.at(key).empty(); };
    if (stage_.pretrains) {
      expect(!lacks("data"), node, "the stage has no `data`");
      return;
    }
    expect(!lacks("model") || !plan_.stages.empty(), node, "the first stage has no `model`");
    expect(!lacks("train"), node, "the stage has no `train` or `corpus`");
    expect(!lacks("dev") || stage_.selected_axes.empty(), node,
           "`select` goes by development scores, so it needs `dev`");
  }

  void add_stage(const YAML::Node& node, const YAML::Node& root) {
    const std::string command = node["command"] ? scalar(node["command"]) : "finetune";
    expect(command == "pretrain" || command == "finetune", node, "the command is pretrain or finetune");
    stage_ = {node["name"] ? scalar(node["name"]) : command, command == "pretrain"};
    expect(!stage_.name.empty() && std::ranges::count(plan_.stages, stage_.name, &Stage::name) == 0, node,
           "each stage needs a name of its own");
    const int folds = node["folds"] ? number<int>(node["folds"], {.low = 2, .high = 100}) : 0;
    const double dev_share = node["dev_share"] ? number<double>(node["dev_share"], kBelowOne) : 0.1;
    // The seeds of the whole file are not worth a pretraining each, unless it does nothing else.
    const YAML::Node listed = node["seeds"] || stage_.pretrains ? node["seeds"] : root["seeds"];
    std::set<int64_t> seeds;
    if (listed) {
      expect(listed.IsSequence() && listed.size() > 0, listed, "expected a list of seeds, as in [0, 1, 2]");
      for (const YAML::Node& seed : listed) seeds.insert(number<int64_t>(seed, kNotNegative));
    } else {
      seeds.insert(0);
    }

    for (const PlannedRun& point : grid_points(node)) {
      expect(folds == 0 || point.options.contains("corpus"), node, "`folds` needs the option `corpus`");
      std::vector<std::string> parts;
      for (const auto& [axis, label] : point.settings) parts.push_back(fmt::format("{}={}", axis, label));
      const Path folder = Path(folder_name(stage_.name)) / folder_name(fmt::to_string(fmt::join(parts, ",")));
      Configuration& runs = stage_.configurations.emplace_back();
      for (const int64_t seed : seeds) {
        for (int fold = std::min(folds, 1); fold <= folds; ++fold) {
          PlannedRun& run = runs.emplace_back(point);
          run.seed = seed;
          run.fold = fold;
          run.name = folder / (fold > 0 ? fmt::format("seed-{}-fold-{}", seed, fold) : fmt::format("seed-{}", seed));
          if (run.options.contains("corpus")) use_split(run, folds, dev_share);
          check_run(run, node);
          expect(++run_count_ <= kMaxRuns, node, fmt::format("more than {} runs", kMaxRuns));
        }
      }
    }
    plan_.stages.push_back(std::move(stage_));
  }

  Path file_;
  SweepPlan plan_;
  Stage stage_;
  size_t run_count_ = 0;
};

}  // namespace

SweepPlan SweepPlan::read(const Path& file, const std::optional<Path>& output) { return PlanReader(file).read(output); }

}  // namespace kronika::workflow
