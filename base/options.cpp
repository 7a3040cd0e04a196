#include "base/options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <strings.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <set>

#include "base/units.h"
#include "base/yaml.h"

namespace kronika {
namespace {

template <class Number>
Number parse_number(const std::string& text, const Bounds& bounds, std::string_view kind) {
  std::string digits = text;
  std::erase(digits, '_');  // 12_000, as in YAML and Python
  Number value{};
  const auto [end, failure] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  require<UsageError>(failure != std::errc::result_out_of_range, "{} is too large", text);
  const auto real = static_cast<double>(value);
  require<UsageError>(failure == std::errc() && end == digits.data() + digits.size() && std::isfinite(real),
                      "\"{}\" is not {}", text, kind);
  require<UsageError>(bounds.excludes_low ? real > bounds.low : real >= bounds.low, "must be {} {}, not {}",
                      bounds.excludes_low ? "above" : "at least", bounds.low, text);
  require<UsageError>(bounds.excludes_high ? real < bounds.high : real <= bounds.high, "must be {} {}, not {}",
                      bounds.excludes_high ? "below" : "at most", bounds.high, text);
  return value;
}

size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector<size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : left) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t best = std::min({row[i] + 1, row[i - 1] + 1, diagonal + (letter != right[i - 1] ? 1 : 0)});
      diagonal = std::exchange(row[i], best);
    }
  }
  return row.back();
}

}  // namespace

namespace detail {

void parse_value(const std::string& text, int& target, const Bounds& bounds) {
  target = parse_number<int>(text, bounds, "a whole number");
}

void parse_value(const std::string& text, int64_t& target, const Bounds& bounds) {
  target = parse_number<int64_t>(text, bounds, "a whole number");
}

void parse_value(const std::string& text, double& target, const Bounds& bounds) {
  target = parse_number<double>(text, bounds, "a number such as 0.5 or 1e-3");
}

void parse_value(const std::string& text, bool& target, const Bounds& /*bounds*/) {
  target = Options::choose(text, {"true", "false", "yes", "no"}) % 2 == 0;
}

void parse_value(const std::string& text, std::string& target, const Bounds& /*bounds*/) { target = text; }

void parse_value(const std::string& text, Path& target, const Bounds& /*bounds*/) {
  require<UsageError>(!text.empty(), "the path is empty");
  target = text;
}

double parse_duration(const std::string& text) {
  const double seconds = parse_duration_seconds(text);
  require<UsageError>(seconds > 0, "must be longer than {}", text);
  return seconds;
}

std::string show_duration(double seconds) {
  return std::fmod(seconds, 60) == 0 ? fmt::format("{}m", seconds / 60) : fmt::format("{}s", seconds);
}

}  // namespace detail

std::string Option::flag() const {
  std::string name = "--" + key;
  std::ranges::replace(name, '_', '-');
  return name;
}

std::vector<std::string> Option::portable_values() const {
  std::vector<std::string> values = show();
  std::erase(values, "");
  for (std::string& value : values) {
    if (type == "PATH" && value != "-") value = std::filesystem::absolute(value);
  }
  return values;
}

void Option::set(const std::string& text, std::string_view origin) {
  try {
    parse(text);
  } catch (const UsageError& failure) {
    throw UsageError("{}: {}", origin, failure.what());
  }
  given = true;
}

Option& Option::required() {
  is_required = true;
  return *this;
}

Option& Option::positional() {
  is_positional = true;
  return *this;
}

Option& Option::with_letter(char short_flag) {
  letter = short_flag;
  return *this;
}

std::string Options::key_of(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return c == '-' ? '_' : std::tolower(c); });
  return text;
}

Option& Options::find(const std::string& key, std::string_view origin) {
  std::vector<std::string> keys;
  for (Option& option : options_) {
    if (option.key == key) return option;
    keys.push_back(option.key);
  }
  throw UsageError("{}: unknown key{}", origin, suggestion(key, keys));
}

void Options::read_yaml(const Path& file) {
  const YAML::Node root = load_yaml(file);
  require<UsageError>(root.IsMap(), "{}: expected lines of the form \"key: value\"", file.string());
  std::set<std::string> seen;
  for (const auto& entry : root) {
    const std::string origin =
        fmt::format("{}:{}: {}", file.string(), entry.first.Mark().line + 1, entry.first.Scalar());
    const std::string key = key_of(entry.first.Scalar());
    Option* option = &find(key, origin);
    require<UsageError>(seen.insert(key).second, "{}: the key is given twice", origin);
    if (option->given) continue;

    const auto set = [&](const YAML::Node& value) {
      require<UsageError>(value.IsScalar(), "{}: expected one value", origin);
      option->set(value.Scalar(), origin);
    };
    if (option->is_list && entry.second.IsSequence()) {
      std::for_each(entry.second.begin(), entry.second.end(), set);
    } else {
      set(entry.second);
    }
  }
}

std::string Options::yaml() const {
  YAML::Emitter out;
  out << YAML::BeginMap;
  for (const Option& option : options_) {
    const std::vector<std::string> values = option.portable_values();
    if (values.empty()) continue;
    out << option.key;
    option.is_list ? out << values : out << values.front();
  }
  out << YAML::EndMap;
  return fmt::format("{}\n", out.c_str());
}

std::map<std::string, std::string> Options::values() const {
  std::map<std::string, std::string> shown;
  for (const Option& option : options_) {
    const std::vector<std::string> texts = option.show();
    shown[option.key] = texts.empty() ? "none" : fmt::to_string(fmt::join(texts, " "));
  }
  return shown;
}

bool Options::given(std::string_view key) const {
  return std::ranges::any_of(options_, [key](const Option& option) { return option.given && option.key == key; });
}

void Options::check_required() const {
  for (const Option& option : options_) {
    require<UsageError>(option.given || !option.is_required, "{} is missing ({})",
                        option.is_positional ? option.key : option.flag(), option.help);
  }
}

size_t Options::choose(const std::string& text, const std::vector<std::string>& names) {
  const auto found =
      std::ranges::find_if(names, [&](const std::string& name) { return strcasecmp(name.c_str(), text.c_str()) == 0; });
  require<UsageError>(found != names.end(), "\"{}\" is not one of {}", text, fmt::join(names, ", "));
  return found - names.begin();
}

std::string Options::suggestion(std::string_view text, const std::vector<std::string>& names) {
  const auto distance = [text](const std::string& name) { return edit_distance(text, name); };
  const auto nearest = std::ranges::min_element(names, {}, distance);
  if (nearest == names.end() || distance(*nearest) > 1 + nearest->size() / 5) return "";
  return fmt::format("; did you mean {}?", *nearest);
}

std::string Options::joined(const std::vector<std::string>& names) { return fmt::to_string(fmt::join(names, "|")); }

}  // namespace kronika
