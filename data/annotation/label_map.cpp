#include "data/annotation/label_map.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/lines.h"
#include "data/annotation/parsing.h"

namespace kronika::data {
namespace {

/// `*` is the only wildcard.
bool matches(const std::string& pattern, const std::string& label) {
  if (pattern.find('*') == std::string::npos) return pattern == label;
  std::string escaped;
  for (const char byte : pattern) {
    if (byte == '?' || byte == '[' || byte == '\\') escaped += '\\';
    escaped += byte;
  }
  return fnmatch(escaped.c_str(), label.c_str(), 0) == 0;
}

void drop_repeated(std::vector<Entity>& entities) {
  std::vector<Entity> kept;
  size_t same_span = 0;  // the first of `kept` with the span at hand
  for (Entity& entity : entities) {
    if (!kept.empty() && kept.back().bytes != entity.bytes) same_span = kept.size();
    if (std::find(kept.begin() + same_span, kept.end(), entity) == kept.end()) kept.push_back(std::move(entity));
  }
  entities = std::move(kept);
}

}  // namespace

LabelMap::LabelMap(std::string_view rules) : text_(rules) {
  for (const std::string_view rule : split_at(rules, ',')) {
    if (!rule.starts_with('@')) {
      add(rule);
      continue;
    }
    LineReader file({.path = rule.substr(1)});
    while (const auto line = file.next()) {
      try {
        if (!line->starts_with('#')) add(stripped(*line));
      } catch (const UsageError& failure) {
        throw UsageError("{}: {}", file.place(), failure.what());
      }
    }
  }
}

void LabelMap::add(std::string_view rule) {
  if (rule == "outermost") {
    outermost_ = true;
  } else if (rule == "cnec") {
    for (const char supertype : std::string_view("acgimnopqt")) rules_.push_back({{supertype, '*'}, {supertype}, true});
    rules_.insert(rules_.end(), {{"P", "p", true}, {"T", "t", true}, {"A", "a", true}, {"C", "", true}});
  } else if (!rule.empty()) {
    const std::vector<std::string_view> sides = split_at(rule, '=');
    require<UsageError>(sides.size() == 2, "{} is no rule; write OLD=NEW, OLD= to drop, cnec, outermost or @FILE",
                        quoted_text(rule));
    require<UsageError>(sides[1].size() <= kMaxLabelBytes, "a label has at most {} bytes", kMaxLabelBytes);
    for (const std::string_view pattern : split_at(sides[0], '+')) {
      require<UsageError>(!pattern.empty(), "{} lacks the label to change", quoted_text(rule));
      rules_.push_back({std::string(pattern), std::string(sides[1])});
    }
  }
}

void LabelMap::apply(Document& document) const {
  if (empty()) return;
  for (Entity& entity : document.entities) {
    const auto rule =
        std::ranges::find_if(rules_, [&](const Rule& each) { return matches(each.pattern, entity.label); });
    if (rule != rules_.end()) entity.label = rule->label;
  }
  std::erase_if(document.entities, [](const Entity& entity) { return entity.label.empty(); });
  drop_repeated(document.entities);
  if (outermost_) keep_outermost(document);
}

std::vector<std::string> LabelMap::idle_patterns(std::span<const std::string> labels) const {
  std::vector<std::string> idle;
  for (const Rule& rule : rules_) {
    const auto matched = [&](const std::string& label) { return matches(rule.pattern, label); };
    if (!rule.built_in && std::ranges::none_of(labels, matched)) idle.push_back(rule.pattern);
  }
  return idle;
}

void keep_outermost(Document& document) {
  std::vector<Entity> kept;
  for (Entity& entity : document.entities) {
    if (kept.empty() || kept.back().bytes.end <= entity.bytes.begin) kept.push_back(std::move(entity));
  }
  document.entities = std::move(kept);
}

}  // namespace kronika::data
