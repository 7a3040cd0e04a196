#pragma once

#include <deque>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/files.h"

namespace kronika {

/// The interval that a number must lie in.
struct Bounds {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool excludes_low = false;
  bool excludes_high = false;
};
constexpr Bounds kPositive{.low = 0, .excludes_low = true};
constexpr Bounds kNotNegative{.low = 0};
constexpr Bounds kBelowOne{.low = 0, .high = 1, .excludes_high = true};

/// One setting, bound to a variable. Its key `learning_rate` is also the flag `--learning-rate`.
struct Option {
  std::string key;
  std::string help;
  std::string type;  // for help: "N", "X", "PATH", "cpu|cuda"; empty for a switch
  bool is_list = false;
  bool is_required = false;
  bool is_positional = false;
  char letter = 0;
  bool given = false;
  /// Stores a value, or appends it to a list. A wrong one is a UsageError.
  std::function<void(const std::string&)> parse;
  /// The values in the form that `parse` reads: none if it is unset.
  std::function<std::vector<std::string>()> show;

  std::string flag() const;
  /// As `show` gives them, but with paths made absolute and without empty ones.
  std::vector<std::string> portable_values() const;
  /// `origin` starts the error for a wrong value, as in "run.yaml:3: seed".
  void set(const std::string& text, std::string_view origin);
  Option& required();
  Option& positional();
  Option& with_letter(char short_flag);
};

namespace detail {
void parse_value(const std::string& text, int& target, const Bounds& bounds);
void parse_value(const std::string& text, int64_t& target, const Bounds& bounds);
void parse_value(const std::string& text, double& target, const Bounds& bounds);
void parse_value(const std::string& text, bool& target, const Bounds& bounds);
void parse_value(const std::string& text, std::string& target, const Bounds& bounds);
void parse_value(const std::string& text, Path& target, const Bounds& bounds);
double parse_duration(const std::string& text);
std::string show_duration(double seconds);

/// How a variable holds its values: one, perhaps one, or a list.
template <class Target>
struct Holder {
  using Value = Target;
  static void store(Target& target, Value value) { target = std::move(value); }
  static std::span<const Value> held(const Target& target) { return {&target, 1}; }
};
template <class Element>
struct Holder<std::optional<Element>> {
  using Value = Element;
  static void store(std::optional<Element>& target, Value value) { target = std::move(value); }
  static std::span<const Value> held(const std::optional<Element>& target) {
    return target ? std::span(&*target, 1) : std::span<const Value>();
  }
};
template <class Element>
struct Holder<std::vector<Element>> {
  using Value = Element;
  static void store(std::vector<Element>& target, Value value) { target.push_back(std::move(value)); }
  static std::span<const Value> held(const std::vector<Element>& target) { return target; }
};
}  // namespace detail

/// The settings of a command, declared once for the command line, YAML files and help. The variables must outlive it;
/// their values at that point are the defaults.
class Options {
 public:
  /// A number, switch, string or path; or an optional or a vector of one.
  template <class Target>
  Option& add(std::string key, Target& target, std::string help, Bounds bounds = {}) {
    using Value = detail::Holder<Target>::Value;
    const char* type = std::is_same_v<Value, bool>     ? ""
                       : std::is_integral_v<Value>     ? "N"
                       : std::is_same_v<Value, double> ? "X"
                       : std::is_same_v<Value, Path>   ? "PATH"
                                                       : "TEXT";
    return bind(
        std::move(key), target, std::move(help), type,
        [bounds](const std::string& text) {
          Value value{};
          detail::parse_value(text, value, bounds);
          return value;
        },
        [](const Value& value) {
          if constexpr (std::is_arithmetic_v<Value>) {
            return detail::format_message("{}", fmt::make_format_args(value));
          } else {
            return std::string(value);
          }
        });
  }

  /// One of a few values, each known by its `name_of`, in any letter case.
  template <class Target, class Value = detail::Holder<Target>::Value>
  Option& add_choice(std::string key, Target& target, std::string help,
                     const std::type_identity_t<std::vector<Value>>& choices) {
    std::vector<std::string> names;
    for (const Value& value : choices) names.emplace_back(name_of(value));
    return bind(
        std::move(key), target, std::move(help), joined(names),
        [names, choices](const std::string& text) { return choices[choose(text, names)]; },
        [](const Value& value) { return std::string(name_of(value)); });
  }

  /// Seconds, written as `parse_duration_seconds` reads them.
  template <class Target>
  Option& add_duration(std::string key, Target& target, std::string help) {
    return bind(std::move(key), target, std::move(help), "TIME", &detail::parse_duration, &detail::show_duration);
  }

  /// A value with a syntax of its own: `parse(text)` returns it and `show(value)` writes it.
  template <class Target, class Parse, class Show>
  Option& bind(std::string key, Target& target, std::string help, std::string type, const Parse& parse,
               const Show& show) {
    using Holder = detail::Holder<Target>;
    Option& option = options_.emplace_back();
    option.key = std::move(key);
    option.help = std::move(help);
    option.type = std::move(type);
    option.is_list = std::is_same_v<Target, std::vector<typename Holder::Value>>;
    option.parse = [&target, parse](const std::string& text) { Holder::store(target, parse(text)); };
    option.show = [&target, show] {
      std::vector<std::string> texts;
      for (const auto& value : Holder::held(target)) texts.emplace_back(show(value));
      return texts;
    };
    return option;
  }

  /// A key as a person may write it, with capitals or hyphens, in its own form.
  static std::string key_of(std::string text);
  /// `origin` starts the error for an unknown key.
  Option& find(const std::string& key, std::string_view origin);

  /// Sets the options that are not `given` yet from a YAML file of keys and values. An unknown key is an error.
  void read_yaml(const Path& file);
  /// What `read_yaml` reads: every option that has a value, with paths made absolute.
  std::string yaml() const;
  std::map<std::string, std::string> values() const;
  bool given(std::string_view key) const;
  /// Throws for a required option that is not given.
  void check_required() const;

  std::deque<Option>& all() { return options_; }
  const std::deque<Option>& all() const { return options_; }

  /// The index of `text` among `names`, in any letter case; else a UsageError that lists them.
  static size_t choose(const std::string& text, const std::vector<std::string>& names);
  /// "; did you mean X?" if one of `names` is a slip away from `text`, else "".
  static std::string suggestion(std::string_view text, const std::vector<std::string>& names);

 private:
  static std::string joined(const std::vector<std::string>& names);

  std::deque<Option> options_;
};

}  // namespace kronika
