#include "ner/finetune.h"

#include "ner/task.h"
#include "train/ranks/stop_signals.h"
#include "train/trainer.h"

namespace kronika::ner {

train::Outcome finetune(FinetuneSettings settings, const std::function<void(const Report&)>& on_scores) {
  train::catch_stop_signals();
  require<UsageError>(!settings.patience || !settings.dev.empty(), "--patience needs --dev");
  EntityTask task(settings, on_scores);
  settings.kronika_version = kVersion;
  Options options;
  settings.declare(options);
  return train::train(task, settings.training, options, task.warnings());
}

}  // namespace kronika::ner
