#include "train/task.h"

#include "train/stepper.h"

namespace kronika::train {

std::optional<Evaluation> Task::evaluate(Stepper& stepper, Ranks& /*ranks*/, const StepHooks& hooks) {
  const std::optional<double> loss = stepper.evaluate(hooks);
  if (!loss) return std::nullopt;
  Evaluation evaluation{*loss, describe_validation(*loss)};
  evaluation.figures.try_emplace("validation_loss", *loss);
  return evaluation;
}

}  // namespace kronika::train
