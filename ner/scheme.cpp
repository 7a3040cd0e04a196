#include "ner/scheme.h"

#include <algorithm>

#include <set>

#include "base/json.h"
#include "base/options.h"
#include "data/annotation/tags.h"

namespace kronika::ner {
namespace {

constexpr const char* kKey = "kronika_ner";
constexpr int kVersion = 1;

std::vector<std::string> classes_in(const Json& config) {
  const Json names = config.value("id2label", Json::object());
  std::vector<std::string> classes;
  while (classes.size() < names.size()) classes.push_back(names.at(std::to_string(classes.size())));
  return classes;
}

bool is_tag(const std::string& name) { return data::parse_tag(name).has_value(); }

Scheme from_json(const Json& json, const std::string& folder, const nn::Config& config) {
  Scheme scheme{.classes = classes_in(json), .max_length = config.max_length(), .constrained = json.contains(kKey)};
  require(!scheme.classes.empty(), "{}: this model labels no entities; `kronika finetune` makes one that does", folder);
  scheme.head.classes = static_cast<int>(scheme.classes.size());
  if (json.contains(kKey)) {
    const Json& ours = json[kKey];
    require(ours.at("version") == kVersion, "{}: this model needs a newer kronika", folder);
    scheme.head.kind = static_cast<nn::Head>(Options::choose(ours.at("head"), {"softmax", "crf", "span"}));
    scheme.head.span_widths = ours.at("span_widths");
    scheme.max_length = ours.at("max_length");
    scheme.context = ours.at("context");
  }
  const int most_widths = scheme.head.kind == nn::Head::span ? kMaxSpanWidths : 1;
  require(scheme.head.span_widths >= 1 && scheme.head.span_widths <= most_widths && scheme.context >= 0 &&
              scheme.max_length >= kMinWindowLength && scheme.max_length <= config.max_length(),
          "{}: config.json has an impossible window or span size", folder);
  for (const std::string& name : scheme.classes) {
    require(scheme.head.kind == nn::Head::span || is_tag(name), "{}: the label \"{}\" is not a tag such as O or B-PER",
            folder, name);
  }
  return scheme;
}

}  // namespace

Scheme Scheme::for_labels(nn::Head head, const std::vector<std::string>& labels, int span_widths) {
  Scheme scheme{.head = {.kind = head}, .classes = labels};
  if (head == nn::Head::span) {
    scheme.head.span_widths = span_widths;
  } else {
    scheme.classes = {"O"};
    for (const std::string& label : labels) scheme.classes.insert(scheme.classes.end(), {"B-" + label, "I-" + label});
  }
  scheme.head.classes = static_cast<int>(scheme.classes.size());
  return scheme;
}

std::vector<std::string> Scheme::labels() const {
  std::set<std::string> found;
  for (const std::string& name : classes) {
    found.emplace(head.kind == nn::Head::span ? name : data::parse_tag(name).value_or(data::Tag()).label);
  }
  found.erase("");
  return {found.begin(), found.end()};
}

bool Scheme::is_in(const Path& folder) {
  return read_json(folder / "config.json", [](const Json& json) {
    const auto classes = classes_in(json);
    return json.contains(kKey) || (!classes.empty() && std::ranges::all_of(classes, is_tag));
  });
}

Scheme Scheme::read(const Path& folder, const nn::Config& config) {
  return read_json(folder / "config.json", [&](const Json& json) { return from_json(json, folder, config); });
}

void Scheme::write(const Path& folder) const {
  Json json = read_json(folder / "config.json", [](Json content) { return content; });
  for (int index = 0; const std::string& name : classes) {
    json["id2label"][std::to_string(index)] = name;
    json["label2id"][name] = index++;
  }
  json[kKey] = {{"version", kVersion},
                {"head", name_of(head.kind)},
                {"span_widths", head.span_widths},
                {"max_length", max_length},
                {"context", context}};
  write_json(folder / "config.json", json);
}

}  // namespace kronika::ner
