#include "train/task.h"

#include "train/stepper.h"

namespace kronika::train {

std::optional<Evaluation> Task::evaluate(Stepper& stepper, Ranks& /*ranks*/, const StepHooks& hooks) {
  const std::optional<double> loss = stepper.evaluate(hooks);
  if (!loss) return std::nullopt;
  return Evaluation{*loss, {{"validation_loss", *loss}}};
}

}  // namespace kronika::train
