#pragma once

#include <functional>

#include "tests/support/process.h"

namespace kronika::testing {

using Words = std::vector<std::string>;
Words operator+(Words first, const Words& second);

/// A folder with a tokenizer and a token store of a few dozen samples, so that a short run spans several epochs.
class Workspace : public ::testing::Test {
 protected:
  Workspace();

  /// `pretrain` of a very small model into the folder `name`; `more` may override each of its flags.
  Words arguments(const std::string& name, const Words& more = {}) const;
  Outcome pretrain(const std::string& name, const Words& more = {}, const Words& environment = {}) const;
  /// Expects success, and returns the checksum of the model's weights.
  std::string finish(const std::string& name, const Words& more = {}) const;

  std::string weights(const std::string& name) const;
  /// One figure from each line of metrics.jsonl that has it.
  std::vector<double> metric(const std::string& name, const std::string& key) const;
  /// The steps of the run's checkpoints, rising.
  std::vector<int64_t> checkpoints(const std::string& name) const;
  /// Returns once the running process has logged this many steps.
  void await_steps(Process& process, const std::string& name, size_t steps) const;

  Scratch scratch;
  Words command = kronika_command({});
};

void await(const std::function<bool()>& condition);

/// The process ids of the ranks that are running with `argument` on their command line, by rank.
std::vector<int> find_ranks(const std::string& argument);

/// Expects this status and exactly one line of errors, which holds `text`.
void expect_refusal(const Outcome& outcome, int status, const std::string& text);

}  // namespace kronika::testing
