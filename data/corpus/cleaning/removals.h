#pragma once

#include <array>

#include "data/corpus/cleaning/page.h"

namespace kronika::data {

/// In the order in which they apply.
enum class Filter { empty, short_page, confidence, duplicate, language, entropy, repeated };
std::string_view name_of(Filter filter);

struct Removal {
  Filter filter;
  std::string page;
  std::string text;
  std::optional<double> value;  // what was measured
  size_t count = 1;             // of pages, regions or lines
};

/// Counts what the filters remove, and keeps a few examples of each.
class RemovalLog {
 public:
  /// `rejected`, if any, gets every removal as a line of JSON.
  explicit RemovalLog(File* rejected) : rejected_(rejected) {}

  void add(const Removal& removal);
  /// A few lines on the filter; `rule` says what it removes.
  std::string report(Filter filter, std::string_view rule) const;

 private:
  struct Tally {
    size_t count = 0;
    size_t bytes = 0;
    std::vector<std::pair<std::string, std::string>> examples;  // the place and the quoted text
  };

  File* rejected_;
  std::array<Tally, 7> tallies_;
};

}  // namespace kronika::data
