#include "train/run/run_state.h"

#include <fmt/format.h>

#include <cmath>

#include "base/json.h"

namespace kronika::train {

std::string RunState::serialize() const {
  return Json{{"identity", identity},   {"steps", steps},
              {"updates", updates},     {"bad_in_a_row", bad_in_a_row},
              {"best_step", best_step}, {"best_loss", best_loss},
              {"choices", choices},     {"unreported", unreported ? Json(*unreported) : Json()}}
      .dump();
}

RunState RunState::parse(const std::string& text) {
  const Json json = Json::parse(text);
  RunState state{.identity = json.at("identity"),
                 .steps = json.at("steps"),
                 .updates = json.at("updates"),
                 .bad_in_a_row = json.at("bad_in_a_row"),
                 .best_step = json.at("best_step"),
                 .best_loss = json.at("best_loss"),
                 .choices = json.value("choices", "")};
  if (const Json& figures = json.at("unreported"); !figures.is_null()) {
    state.unreported.emplace();
    for (const auto& [key, value] : figures.items()) {
      (*state.unreported)[key] = value.is_null() ? NAN : value.get<double>();  // JSON has no NaN
    }
  }
  return state;
}

std::string describe_changes(const Identity& stored, const Identity& now) {
  std::string changes;
  for (const auto& [key, before] : stored) {
    const std::string after = now.contains(key) ? now.at(key) : "none";
    if (after != before) changes += fmt::format("{}{} was {}, now {}", changes.empty() ? "" : "; ", key, before, after);
  }
  return changes;
}

}  // namespace kronika::train
