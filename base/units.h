#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace kronika {

std::string format_count(double count);       // "950", "12.3k", "1.80M"
std::string format_bytes(double bytes);       // "512 B", "1.50 GB"
std::string format_duration(double seconds);  // "4.2 s", "3 min 20 s", "5 h 07 min"

/// Reads "90" (seconds), "90s", "15m", "24h", "2d" or "23:30:00". Anything else is a UsageError.
double parse_duration_seconds(std::string_view text);

}  // namespace kronika
