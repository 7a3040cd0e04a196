#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <map>

#include "apps/command.h"
#include "base/log.h"
#include "base/version.h"

namespace kronika::apps {
namespace {

void declare(CLI::App& app, Option& option) {
  const std::string origin = option.is_positional ? option.key : option.flag();
  const std::string names = option.letter != 0 ? fmt::format("-{},{}", option.letter, origin) : origin;
  std::string help = option.help;
  const std::string preset = option.show().empty() ? "" : option.show().front();
  if (option.is_required) {
    help += " (required)";
  } else if (!preset.empty() && !option.type.empty()) {
    help += fmt::format(" (default: {})", preset);
  }

  // CLI11 would take a string that is not const for the variable to fill.
  CLI::Option* flag = nullptr;
  if (option.type.empty()) {
    flag = app.add_flag(names, std::as_const(help));
  } else if (option.is_list) {
    flag = app.add_option(names, std::as_const(help))->expected(1, -1)->allow_extra_args()->take_all();
  } else {
    flag = app.add_option(names, std::as_const(help));
  }
  flag->type_name(option.type);
}

/// Moves what CLI11 collected for one command into its options.
void collect(const CLI::App& app, Command& command) {
  std::vector<std::string> flags;
  for (const Option& option : command.options.all()) flags.push_back(option.flag());
  for (const std::string& extra : app.get_parent()->remaining(true)) {
    const std::string flag = extra.substr(0, extra.find('='));
    if (flag.starts_with('-')) throw UsageError("{}: unknown option{}", flag, Options::suggestion(flag, flags));
    throw UsageError("{}: one argument too many; see `kronika {} --help`", extra, command.name);
  }
  for (Option& option : command.options.all()) {
    const std::string origin = option.is_positional ? option.key : option.flag();
    const std::vector<std::string>& values = app.get_option(origin)->results();
    require<UsageError>(option.is_list || values.size() <= 1, "{} is given twice", origin);
    for (const std::string& value : values) option.set(value, origin);
  }
  if (command.takes_config) {
    for (const std::string& file : app.get_option("config")->results()) command.options.read_yaml(file);
  }
  command.options.check_required();
}

ExitStatus run(int count, char** arguments) {
  CLI::App program("kronika trains BERT and RoBERTa encoders on your own text.", "kronika");
  program.set_version_flag("--version", fmt::format("kronika {}{}", kVersion, kBuiltWithCuda ? " with CUDA" : ""));
  program.allow_extras()->require_subcommand(0, 1);

  const auto commands = all_commands();
  std::map<std::string, CLI::App*> groups{
      {"tokenizer", program.add_subcommand("tokenizer", "Train or apply a tokenizer")},
      {"bench", program.add_subcommand("bench", "Measure speed on this machine")}};
  std::map<const CLI::App*, Command*> command_of;
  for (const auto& command : commands) {
    const size_t space = command->name.find(' ');
    CLI::App* parent = space == std::string::npos ? &program : groups.at(command->name.substr(0, space));
    CLI::App* app = parent->add_subcommand(command->name.substr(space + 1), command->summary);
    if (command->takes_config) {
      app->add_option("config", "A YAML file of these options, such as `batch_size: 256`; flags win")
          ->type_name("PATH");
    }
    for (Option& option : command->options.all()) declare(*app, option);
    command_of[app] = command.get();
  }

  try {
    program.parse(count, arguments);
  } catch (const CLI::Success& request) {
    program.exit(request);
    return ExitStatus::done;
  } catch (const CLI::ParseError& failure) {
    throw UsageError("{}", failure.what());
  }

  const CLI::App* chosen = &program;
  while (!chosen->get_subcommands().empty()) chosen = chosen->get_subcommands().front();
  if (!command_of.contains(chosen)) {
    std::vector<std::string> names;
    for (const CLI::App* app : chosen->get_subcommands({})) names.push_back(app->get_name());
    for (const std::string& extra : program.remaining(true)) {
      throw UsageError("{}: unknown command{}", extra, Options::suggestion(extra, names));
    }
    std::fputs(program.help().c_str(), stderr);
    return ExitStatus::wrong_usage;
  }
  Command& command = *command_of[chosen];
  collect(*chosen, command);
  const ExitStatus status = command.run();
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) throw_file_error("write", "standard output");
  return status;
}

}  // namespace
}  // namespace kronika::apps

int main(int count, char** arguments) {
  using kronika::apps::ExitStatus;
  std::signal(SIGXFSZ, SIG_IGN);  // a file-size limit is then an error that names the file
  try {
    return static_cast<int>(kronika::apps::run(count, arguments));
  } catch (const std::exception& failure) {
    const bool out_of_memory = dynamic_cast<const std::bad_alloc*>(&failure) != nullptr;
    kronika::log_line("kronika: ", out_of_memory ? "out of memory" : failure.what());
    const bool usage = dynamic_cast<const kronika::UsageError*>(&failure) != nullptr;
    return static_cast<int>(usage ? ExitStatus::wrong_usage : ExitStatus::failed);
  }
}
