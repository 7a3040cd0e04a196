#pragma once

#include <fmt/base.h>

#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>

namespace kronika {

namespace detail {
std::string format_message(fmt::string_view pattern, fmt::format_args arguments);
}

/// A failure, told in one line: what was wrong, where, and what to do. The program exits with 1.
class Error : public std::runtime_error {
 public:
  template <class... Arguments>
  explicit Error(fmt::format_string<Arguments...> pattern, Arguments&&... arguments)
      : std::runtime_error(detail::format_message(pattern.get(), fmt::make_format_args(arguments...))) {}
};

/// A command line or configuration that cannot be right. The program exits with 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

template <class Failure = Error, class... Arguments>
void require(bool condition, fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
  if (!condition) [[unlikely]] {
    throw Failure(pattern, std::forward<Arguments>(arguments)...);
  }
}

/// Throws "PATH: cannot ACTION: REASON", with the reason from errno.
[[noreturn]] void throw_file_error(std::string_view action, const std::filesystem::path& path);

}  // namespace kronika
