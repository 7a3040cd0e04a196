#include "workflow/doctor.h"

#include "apps/command.h"

namespace kronika::apps {
namespace {

class Doctor final : public Command {
 public:
  Doctor() : Command("doctor", "Check this machine, and a pretraining run if its options are given") {
    takes_config = true;
    settings_.declare(options);
    for (Option& option : options.all()) option.is_required = false;
  }

  ExitStatus run() override {
    settings_.complete(options);
    return workflow::doctor(settings_) ? ExitStatus::done : ExitStatus::failed;
  }

 private:
  train::PretrainSettings settings_;
};

}  // namespace

std::unique_ptr<Command> doctor_command() { return std::make_unique<Doctor>(); }

}  // namespace kronika::apps
