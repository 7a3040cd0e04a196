#include "base/units.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>
#include <cstdio>

#include "base/error.h"

namespace kronika {
namespace {

std::string with_prefix(double value, std::string_view separator, std::string_view unit) {
  constexpr std::array kPrefixes{"", "k", "M", "G", "T", "P"};
  size_t power = 0;
  for (; value >= 999.5 && power + 1 < kPrefixes.size(); ++power) value /= 1000;
  const int decimals = power == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return fmt::format("{:.{}f}{}{}{}", value, decimals, separator, kPrefixes[power], unit);
}

}  // namespace

std::string format_count(double count) { return with_prefix(count, "", ""); }
std::string format_bytes(double bytes) { return with_prefix(bytes, " ", "B"); }

std::string format_duration(double seconds) {
  if (seconds < 59.95) return fmt::format("{:.1f} s", seconds);
  const int64_t whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

double parse_duration_seconds(std::string_view text) {
  std::string_view rest = text;
  const auto number = [&rest] {
    double value = -1;
    rest.remove_prefix(std::from_chars(rest.begin(), rest.end(), value, std::chars_format::fixed).ptr - rest.begin());
    return value >= 0 ? value : NAN;
  };
  const auto skip = [&rest](char mark) {
    const bool found = rest.starts_with(mark);
    if (found) rest.remove_prefix(1);
    return found;
  };

  double seconds = number();
  if (skip(':')) {
    seconds = 3600 * seconds + 60 * number();
    seconds += skip(':') ? number() : NAN;  // PBS and Slurm users would read "10:30" differently
  } else if (!skip('s')) {
    seconds *= skip('m') ? 60 : skip('h') ? 3600 : skip('d') ? 86400 : 1;
  }
  require<UsageError>(rest.empty() && std::isfinite(seconds),
                      "\"{}\" is not a duration; write it as 90s, 15m, 24h, 2d or 23:30:00", text);
  return seconds;
}

}  // namespace kronika
