#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace kronika {

/// Set by a program for its children, when it passes their standard error on to a terminal.
constexpr const char* kTerminalVariable = "KRONIKA_TERMINAL";
bool logging_to_terminal();

/// Writes a line to standard error, in place of a progress bar if one is showing.
void log_line(std::string_view prefix, std::string_view text);

template <class... Arguments>
void log_info(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
  log_line("", detail::format_message(pattern.get(), fmt::make_format_args(arguments...)));
}

template <class... Arguments>
void log_warning(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
  log_line("warning: ", detail::format_message(pattern.get(), fmt::make_format_args(arguments...)));
}

}  // namespace kronika
