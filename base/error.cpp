#include "base/error.h"

#include <fmt/format.h>

#include <cerrno>
#include <system_error>

namespace kronika {

std::string detail::format_message(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

void throw_file_error(std::string_view action, const std::filesystem::path& path) {
  const std::string reason = std::generic_category().message(errno);
  throw Error("{}: cannot {}: {}", path.string(), action, reason);
}

}  // namespace kronika
