#include "train/pretrain.h"

#include "apps/command.h"
#include "workflow/hub.h"

namespace kronika::apps {
namespace {

class Pretrain final : public Command {
 public:
  Pretrain() : Command("pretrain", "Train a masked language model, or go on with a stopped run") {
    takes_config = true;
    settings_.declare(options);
  }

  ExitStatus run() override {
    settings_.complete(options);
    if (settings_.from) settings_.from = workflow::resolve_model(*settings_.from);
    return static_cast<ExitStatus>(train::pretrain(settings_));
  }

 private:
  train::PretrainSettings settings_;
};

}  // namespace

std::unique_ptr<Command> pretrain_command() { return std::make_unique<Pretrain>(); }

}  // namespace kronika::apps
