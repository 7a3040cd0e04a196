#include "nn/fill_mask.h"

#include "apps/command.h"
#include "base/json.h"
#include "workflow/hub.h"

namespace kronika::apps {
namespace {

class FillMask final : public Command {
 public:
  FillMask() : Command("fill-mask", "Guess the masked words of a text") {
    options.add("text", text_, "A text with the model's mask token, such as <mask>").positional().required();
    options.add("model", model_, "A model folder, or a name on the Hugging Face hub").required();
    options.add("top", top_, "Guesses for each mask", kPositive);
    options.add("json", json_, "Print a JSON list of guesses; for several masks, a list of such lists");
    hardware_.declare(options);
  }

  ExitStatus run() override {
    Json all = Json::array();
    for (const auto& candidates : nn::fill_mask(workflow::resolve_model(model_), text_, top_, hardware_)) {
      if (!json_ && !all.empty()) fmt::print("\n");
      Json& list = all.emplace_back(Json::array());
      for (const auto& [id, token, probability] : candidates) {
        list.push_back({{"id", id}, {"token", token}, {"probability", probability}});
        if (!json_) fmt::print("{:6.2f}%  {}\n", 100 * probability, Json(token).dump());
      }
    }
    if (json_) fmt::print("{}\n", (all.size() == 1 ? all[0] : all).dump());
    return ExitStatus::done;
  }

 private:
  std::string text_;
  Path model_;
  int top_ = 5;
  bool json_ = false;
  nn::HardwareRequest hardware_;
};

}  // namespace

std::unique_ptr<Command> fill_mask_command() { return std::make_unique<FillMask>(); }

}  // namespace kronika::apps
