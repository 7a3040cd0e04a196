#include "tests/simulator/simulator.h"

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "base/environment.h"
#include "base/error.h"

namespace kronika::simulator {
namespace {

/// `names` follow the order of the enumerators, of which the first is the default.
template <class Choice>
Choice environment_choice(const char* variable, std::initializer_list<std::string_view> names) {
  const auto text = environment_text(variable);
  if (!text) return {};
  const auto found = std::ranges::find(names, *text);
  require(found != names.end(), "{} cannot be \"{}\"", variable, *text);
  return static_cast<Choice>(found - names.begin());
}

Settings from_environment() {
  Settings result;
  const auto read = [](const char* variable, auto& value) { value = environment_number(variable).value_or(value); };
  read("KRONIKA_SIMULATED_CARDS", result.cards);
  read("KRONIKA_SIMULATED_CAPABILITY", result.compute_capability);
  read("KRONIKA_SIMULATED_MULTIPROCESSORS", result.multiprocessors);
  read("KRONIKA_SIMULATED_MEMORY_BYTES", result.memory_bytes);
  read("KRONIKA_SIMULATED_SEED", result.seed);
  read("KRONIKA_SIMULATED_FAULT_SITE", result.fault_site);
  result.epilogues =
      environment_choice<Epilogues>("KRONIKA_SIMULATED_EPILOGUES", {"found", "none_found", "not_supported"});
  result.fault =
      environment_choice<PlantedFault>("KRONIKA_SIMULATED_FAULT", {"none", "barrier", "copy_wait", "swizzle"});
  return result;
}

Settings& current_settings() {
  static Settings current = from_environment();
  return current;
}

}  // namespace

int Settings::shared_bytes_per_block() const {
  if (compute_capability < 80) return 64 << 10;
  if (compute_capability == 80) return 163 << 10;
  if (compute_capability >= 90 && compute_capability < 120) return 227 << 10;
  return 99 << 10;
}

const Settings& settings() { return current_settings(); }

ScopedSettings::ScopedSettings(const Settings& replacement)
    : previous_(std::exchange(current_settings(), replacement)) {}

ScopedSettings::~ScopedSettings() { current_settings() = previous_; }

Counters& counters() {
  static Counters totals;
  return totals;
}

}  // namespace kronika::simulator
