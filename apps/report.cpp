#include "workflow/experiments/report.h"

#include "apps/command.h"

namespace kronika::apps {
namespace {

class Report final : public Command {
 public:
  Report() : Command("report", "Tabulate and plot the results of runs") {
    using enum workflow::ReportFormat;
    options.add("runs", runs_, "Run folders, or folders that hold them").positional().required();
    options.add("output", output_, "The file to write (default: standard output)").with_letter('o');
    options.add_choice("format", format_, "(default: by the output's extension, or table)",
                       {table, csv, markdown, latex, html});
    options.add("overwrite", overwrite_, "Replace the output if it exists");
  }

  ExitStatus run() override {
    if (!format_) format_ = output_ ? workflow::report_format_of(*output_) : workflow::ReportFormat::table;
    require<UsageError>(format_.has_value(), "the output's extension does not tell the format; pass --format");
    if (output_) check_output_file(*output_, overwrite_);
    const std::string report = workflow::render_report(workflow::collect_results(runs_), *format_);
    output_ ? write_file_atomically(*output_, report) : fmt::print("{}", report);
    return ExitStatus::done;
  }

 private:
  std::vector<Path> runs_;
  std::optional<Path> output_;
  std::optional<workflow::ReportFormat> format_;
  bool overwrite_ = false;
};

}  // namespace

std::unique_ptr<Command> report_command() { return std::make_unique<Report>(); }

}  // namespace kronika::apps
