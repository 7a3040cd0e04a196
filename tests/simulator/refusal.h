#pragma once

#include <utility>

#include "base/error.h"

namespace kronika::simulator {

/// A broken rule. The stand-in that catches it returns `status`, and gives the message as that status's text.
template <class Status>
class Refusal : public Error {
 public:
  template <class... Arguments>
  Refusal(Status code, fmt::format_string<Arguments...> pattern, Arguments&&... arguments)
      : Error(pattern, std::forward<Arguments>(arguments)...), status(code) {}

  Status status;
};

template <class Status, class... Arguments>
void refuse_unless(bool condition, Status status, fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
  if (!condition) throw Refusal<Status>(status, pattern, std::forward<Arguments>(arguments)...);
}

}  // namespace kronika::simulator
