#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/environment.h"
#include "base/options.h"

namespace kronika::data {

/// What every command that turns a corpus into a folder is told.
struct TextJob {
  std::vector<Path> inputs;
  Path output;
  bool overwrite = false;
  int threads = granted_cores();

  void declare(Options& options);
  /// Refuses an output that holds anything but `results`, the first of which marks an earlier result. A model's folder
  /// holds a tokenizer's files too, and a corpus may lie beside a store: `overwrite` deletes neither.
  void check_output(std::span<const std::string_view> results) const;
};

void declare_threads(Options& options, int& threads);

}  // namespace kronika::data
