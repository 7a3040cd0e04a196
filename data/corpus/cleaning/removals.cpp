#include "data/corpus/cleaning/removals.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"
#include "base/units.h"

namespace kronika::data {

std::string_view name_of(Filter filter) {
  constexpr std::array kNames{"empty", "short", "confidence", "duplicate", "language", "entropy", "repeated"};
  return kNames[static_cast<size_t>(filter)];
}

void RemovalLog::add(const Removal& removal) {
  constexpr size_t kExamples = 3;
  Tally& tally = tallies_[static_cast<size_t>(removal.filter)];
  tally.count += removal.count;
  tally.bytes += removal.text.size();
  if (tally.examples.size() < kExamples) {
    const std::string text = quoted_text(removal.text);
    const std::string value = removal.value ? fmt::format(" ({:.3g})", *removal.value) : "";
    if (text.size() == 2 ||
        std::ranges::count(tally.examples, text, &std::pair<std::string, std::string>::second) == 0) {
      tally.examples.emplace_back(removal.page + value, text);
    }
  }
  if (rejected_ == nullptr) return;
  nlohmann::ordered_json line{{"id", removal.page}, {"filter", name_of(removal.filter)}, {"text", removal.text}};
  if (removal.value) line["value"] = std::round(*removal.value * 1e4) / 1e4;
  rejected_->write(line.dump() + '\n');
}

std::string RemovalLog::report(Filter filter, std::string_view rule) const {
  const Tally& tally = tallies_[static_cast<size_t>(filter)];
  std::string lines = fmt::format("{}: removed {} {} ({})", name_of(filter), tally.count, rule,
                                  format_bytes(static_cast<double>(tally.bytes)));
  for (const auto& [place, text] : tally.examples) lines += fmt::format("\n    {}: {}", place, text);
  return lines;
}

}  // namespace kronika::data
