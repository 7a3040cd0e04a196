#include "workflow/submit.h"

#include "apps/command.h"
#include "workflow/hub.h"

namespace kronika::apps {
namespace {

class Submit final : public Command {
 public:
  Submit() : Command("submit", "Queue a pretraining run as a chain of PBS or Slurm jobs") {
    takes_config = true;
    settings_.declare(options);
    run_option_count_ = options.all().size();
    request_.declare(options);
    options.add("jobs", jobs_, "Jobs in the chain; spare ones are cancelled", {.low = 1, .high = 1000});
    options.add("dry_run", dry_run_, "Print the job script, and neither write nor submit anything");
  }

  ExitStatus run() override {
    settings_.complete(options);
    if (settings_.from) settings_.from = workflow::resolve_model(*settings_.from);
    Options run_options = options;
    run_options.all().resize(run_option_count_);
    const workflow::Submission submission(settings_, run_options, request_);
    if (dry_run_) {
      fmt::print("{}", submission.script());
    } else {
      for (const std::string& id : submission.submit(jobs_)) fmt::print("{}\n", id);
    }
    return ExitStatus::done;
  }

 private:
  train::PretrainSettings settings_;
  size_t run_option_count_;
  workflow::JobRequest request_;
  int jobs_ = 10;
  bool dry_run_ = false;
};

}  // namespace

std::unique_ptr<Command> submit_command() { return std::make_unique<Submit>(); }

}  // namespace kronika::apps
