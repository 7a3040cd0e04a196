#include "data/tokenizer/scored_pieces.h"

#include <charconv>
#include <cmath>

#include "base/json.h"
#include "base/lines.h"

namespace kronika::data {
namespace {

class Scanner {
 public:
  Scanner(std::string_view text, const Path& origin) : rest_(text), origin_(origin) {}

  size_t bytes_left() const { return rest_.size(); }

  bool take(char symbol) {
    skip_space();
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void expect(bool condition) const {
    if (!condition) throw Error("{}: damaged or cut-short JSON: a piece is not a token with a score", origin_.string());
  }

  std::string string() {
    skip_space();
    expect(rest_.starts_with('"'));
    size_t end = 1;
    bool has_escapes = false;
    for (; end < rest_.size() && rest_[end] != '"'; ++end) {
      if (rest_[end] != '\\') continue;
      has_escapes = true;
      ++end;
    }
    expect(end < rest_.size());
    const std::string_view quoted = std::exchange(rest_, rest_.substr(end + 1)).substr(0, end + 1);
    if (has_escapes) return parse_json(quoted, origin_).get<std::string>();
    expect(is_utf8(quoted));
    return std::string(quoted.substr(1, end - 1));
  }

  double number() {
    skip_space();
    double value = 0;
    const auto [end, failure] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    expect(failure == std::errc() && std::isfinite(value));
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

 private:
  void skip_space() {
    while (!rest_.empty() && (rest_[0] == ' ' || rest_[0] == '\n' || rest_[0] == '\r' || rest_[0] == '\t')) {
      rest_.remove_prefix(1);
    }
  }

  std::string_view rest_;
  const Path& origin_;
};

}  // namespace

void lift_scored_pieces(std::string& json, const Path& origin, ModelDefinition& model) {
  // Quotation marks within a string are escaped, so these letters before a colon are a key.
  constexpr std::string_view kKey = "\"vocab\"";
  for (size_t key = json.find(kKey); key != std::string::npos; key = json.find(kKey, key + 1)) {
    Scanner scanner(std::string_view(json).substr(key + kKey.size()), origin);
    if (!scanner.take(':') || !scanner.take('[')) continue;
    const size_t begin = json.size() - scanner.bytes_left();
    if (scanner.take(']')) return;
    std::vector<std::string> tokens;
    do {
      scanner.expect(scanner.take('['));
      tokens.push_back(scanner.string());
      scanner.expect(scanner.take(','));
      model.scores.push_back(scanner.number());
      scanner.expect(scanner.take(']'));
    } while (scanner.take(','));
    scanner.expect(scanner.take(']'));
    json.replace(begin, json.size() - scanner.bytes_left() - begin, "]");
    model.vocabulary.reserve(tokens.size());
    for (int32_t id = 0; id < std::ssize(tokens); ++id) model.vocabulary.add(std::move(tokens[id]), id);
    return;
  }
}

}  // namespace kronika::data
