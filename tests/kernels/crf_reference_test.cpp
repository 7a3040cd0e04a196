#include <gtest/gtest.h>

#include <cmath>

#include "base/random.h"
#include "tests/reference/crf.h"

namespace kronika::reference {
namespace {

struct CrfArrays {
  Array emissions;
  Array transitions;
  Array start;
  Array end;

  /// Calls `visit` with each element that the score of the path sums.
  template <class Visit>
  void along(const std::vector<int32_t>& path, Visit visit) {
    visit(start(path.front()));
    visit(end(path.back()));
    for (int64_t row = 0; row < std::ssize(path); ++row) {
      visit(emissions(row, path[row]));
      if (row > 0) visit(transitions(path[row - 1], path[row]));
    }
  }

  double score(const std::vector<int32_t>& path) {
    double sum = 0;
    along(path, [&](double term) { sum += term; });
    return sum;
  }
};

std::vector<std::vector<int32_t>> all_paths(int length, int classes) {
  if (length == 0) return {{}};
  std::vector<std::vector<int32_t>> paths;
  for (const std::vector<int32_t>& shorter : all_paths(length - 1, classes)) {
    for (int label = 0; label < classes; ++label) paths.emplace_back(shorter).push_back(label);
  }
  return paths;
}

void expect_enumeration_agrees(int length, int classes, bool forbid) {
  SCOPED_TRACE(::testing::Message() << length << " rows, " << classes << " classes, forbid " << forbid);
  const Random random = Random(7).at(length).at(classes);
  int draws = 0;
  const auto noise = [&](int rows, double size) {
    Array values(rows, classes);
    for (int64_t index = 0; index < values.size(); ++index) values(index) = size * (random.at(draws++).uniform() - 0.5);
    return values;
  };
  const auto arrays = [&](double size) {
    return CrfArrays{noise(length, size), noise(classes, size), noise(1, size), noise(1, size)};
  };
  CrfArrays scores = arrays(6);
  if (forbid) scores.transitions(0, classes - 1) = scores.start(classes - 1) = -1e4;
  const std::vector paths = all_paths(length, classes);
  const std::vector<int32_t>& targets = paths[random.below(paths.size())];

  double largest = -INFINITY;
  for (const auto& path : paths) largest = std::max(largest, scores.score(path));
  double sum = 0;
  for (const auto& path : paths) sum += std::exp(scores.score(path) - largest);
  CrfArrays gradients = arrays(0);
  for (const auto& path : paths) {
    gradients.along(path, [&](double& gradient) { gradient += std::exp(scores.score(path) - largest) / sum; });
  }
  gradients.along(targets, [](double& gradient) { gradient -= 1; });

  const CrfOutcome outcome =
      differentiate_crf(Estimate(scores.emissions),
                        {Estimate(scores.transitions), Estimate(scores.start), Estimate(scores.end)}, targets);
  const auto expect_equal = [](const Estimate& computed, const Array& enumerated) {
    for (int64_t index = 0; index < enumerated.size(); ++index)
      EXPECT_NEAR(computed.value(index), enumerated(index), 1e-9);
  };
  EXPECT_NEAR(outcome.loss.value(0), largest + std::log(sum) - scores.score(targets), 1e-9);
  expect_equal(outcome.emissions_gradient, gradients.emissions);
  expect_equal(outcome.gradients.transitions, gradients.transitions);
  expect_equal(outcome.gradients.start, gradients.start);
  expect_equal(outcome.gradients.end, gradients.end);
}

TEST(CrfReference, EqualsTheEnumerationOfAllPaths) {
  for (int length = 1; length <= 6; ++length) {
    for (int classes = 1; classes <= 4; ++classes) {
      for (const bool forbid : {false, true}) expect_enumeration_agrees(length, classes, forbid);
    }
  }
}

}  // namespace
}  // namespace kronika::reference
