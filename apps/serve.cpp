#include "apps/command.h"
#include "workflow/hub.h"
#include "workflow/server/server.h"

namespace kronika::apps {
namespace {

class Serve final : public Command {
 public:
  Serve() : Command("serve", "Serve a model over HTTP, with NameTag's interface and a web page") {
    options.add("model", model_, "A model folder or hub name").required();
    settings_.declare(options);
  }

  ExitStatus run() override {
    if (settings_.name.empty()) settings_.name.push_back(workflow::model_name(model_));
    workflow::serve(workflow::resolve_model(model_), settings_);
    return ExitStatus::done;
  }

 private:
  Path model_;
  workflow::ServerSettings settings_;
};

}  // namespace

std::unique_ptr<Command> serve_command() { return std::make_unique<Serve>(); }

}  // namespace kronika::apps
