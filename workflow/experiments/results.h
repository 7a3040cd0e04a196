#pragma once

#include <span>

#include "train/run/metrics.h"
#include "workflow/experiments/plan.h"

namespace kronika::workflow {

/// One figure of several runs.
struct Sample {
  std::vector<double> values;

  double mean() const;
  /// With n - 1 below the line; nothing for one value.
  std::optional<double> deviation() const;
};

/// The scores of a configuration on one test set.
struct TestResult {
  std::map<std::string, Sample> f1_by_type;
  /// Summed over the runs, by gold and predicted label; "" stands for no entity.
  std::map<std::string, std::map<std::string, int64_t>> confusion;
};

/// The runs that differ only in seed and fold.
struct ResultRow {
  Settings settings;
  size_t finished = 0;
  size_t unfinished = 0;  // or failed; they count in nothing but the curves
  /// The best by development score among the rows that differ from it only in selected axes.
  bool selected = false;
  std::map<std::string, Sample> figures;    // by column; F1 in per cent
  std::map<std::string, TestResult> tests;  // by column
  std::vector<train::Curves> curves;
};

/// Of one stage of a sweep, or of runs that are in none.
struct ResultTable {
  std::string title;
  std::vector<std::string> axes;
  std::vector<std::string> selected_axes;
  std::vector<std::string> columns;
  std::vector<ResultRow> rows;
};

/// Reads the runs in and below these folders. Those outside a sweep are grouped by the settings in which they differ.
std::vector<ResultTable> collect_results(std::span<const Path> folders);

}  // namespace kronika::workflow
