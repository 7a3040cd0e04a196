#include "tests/runs/workspace.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "base/checksum.h"
#include "base/stopwatch.h"
#include "train/run/checkpoint_folder.h"

namespace kronika::testing {
namespace {

Words split_file(const Path& path, char separator) {
  Words parts;
  std::ifstream file(path);
  for (std::string part; std::getline(file, part, separator);) parts.push_back(part);
  return parts;
}

}  // namespace

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Workspace::Workspace() {
  const std::string text = read_file(source_path("examples/demo/chronicle.txt"));
  const Path corpus = scratch.write("corpus.txt", text.substr(0, text.find('\n', 2000) + 1));
  for (const Words& step : {Words{"tokenizer", "train", corpus, "--vocab-size", "330", "-o", scratch / "tok"},
                            Words{"prepare", corpus, "--tokenizer", scratch / "tok", "--length", "40",
                                  "--validation-share", "0.15", "-o", scratch / "data"}}) {
    const Outcome outcome = run_kronika(step);
    require(outcome.status == 0, "{}", outcome.errors);
  }
}

Words Workspace::arguments(const std::string& name, const Words& more) const {
  const Path config = scratch.write("defaults.yaml",
                                    "layers: 2\nhidden_size: 32\nbatch_size: 7\nsteps: 20\nthreads: 1\n"
                                    "device: cpu\nevaluate_every: 6\ndata: " +
                                        (scratch / "data").string());
  return Words{"pretrain", config, "-o", scratch / name} + more;
}

Outcome Workspace::pretrain(const std::string& name, const Words& more, const Words& environment) const {
  return Process(command + arguments(name, more), environment).wait();
}

std::string Workspace::finish(const std::string& name, const Words& more) const {
  const Outcome outcome = pretrain(name, more);
  require(outcome.status == 0, "exit status {}: {}", outcome.status, outcome.errors);
  return weights(name);
}

std::string Workspace::weights(const std::string& name) const {
  return Checksum().add(read_file(scratch / name / "model/model.safetensors")).hex();
}

std::vector<double> Workspace::metric(const std::string& name, const std::string& key) const {
  std::vector<double> values;
  const std::string label = '"' + key + "\": ";
  for (const std::string& line : split_file(scratch / name / "metrics.jsonl", '\n')) {
    const size_t place = line.find(label);
    if (place != std::string::npos) values.push_back(std::strtod(&line[place + label.size()], nullptr));
  }
  return values;
}

std::vector<int64_t> Workspace::checkpoints(const std::string& name) const {
  return train::CheckpointFolder(scratch / name / "checkpoints").steps();
}

void Workspace::await_steps(Process& process, const std::string& name, size_t steps) const {
  await([&] {
    const bool running = process.running();
    if (metric(name, "step").size() >= steps) return true;
    require(running, "the run ended early: {}", process.errors_so_far());
    return false;
  });
}

void await(const std::function<bool()>& condition) {
  for (const Stopwatch clock; !condition(); usleep(1000)) require(clock.seconds() < 200, "waited in vain");
}

std::vector<int> find_ranks(const std::string& argument) {
  std::map<int, int> by_rank;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    if (std::ranges::count(split_file(entry.path() / "cmdline", '\0'), argument) == 0) continue;
    for (const std::string& setting : split_file(entry.path() / "environ", '\0')) {
      if (setting.starts_with("PMI_RANK=") || setting.starts_with("PMIX_RANK=")) {
        by_rank[std::stoi(setting.substr(setting.find('=') + 1))] = std::stoi(entry.path().filename());
      }
    }
  }
  std::vector<int> ids;
  ids.reserve(by_rank.size());
  for (const auto& [rank, id] : by_rank) ids.push_back(id);
  return ids;
}

void expect_refusal(const Outcome& outcome, int status, const std::string& text) {
  EXPECT_EQ(outcome.status, status) << outcome.errors;
  EXPECT_THAT(outcome.errors, ::testing::HasSubstr(text));
  EXPECT_EQ(std::ranges::count(outcome.errors, '\n'), 1) << outcome.errors;
  EXPECT_EQ(outcome.output, "");
}

}  // namespace kronika::testing
