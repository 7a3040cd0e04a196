#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/annotation/document.h"

namespace kronika::data {

/// Renames, merges and drops labels. Of the rules, separated by commas, the first that matches a label decides:
///
///     PER=p        rename             MISC=       drop
///     LOC+GPE=g    merge              p*=p        `*` matches anything, so a final `*=` drops all other labels
///     cnec         CNEC's types and containers to supertypes
///     outermost    after the renaming, drop each entity that overlaps an earlier or longer one
///     @FILE        the rules in a file, one a line
class LabelMap {
 public:
  LabelMap() = default;
  /// Wrong rules are a UsageError.
  explicit LabelMap(std::string_view rules);

  /// Entities that come to share span and label become one.
  void apply(Document& document) const;
  /// The patterns written by the user that match none of `labels`.
  std::vector<std::string> idle_patterns(std::span<const std::string> labels) const;

  bool empty() const { return rules_.empty() && !outermost_; }
  /// As given to the constructor.
  const std::string& text() const { return text_; }

 private:
  struct Rule {
    std::string pattern;
    std::string label;  // empty to drop
    bool built_in = false;
  };
  void add(std::string_view rule);

  std::string text_;
  std::vector<Rule> rules_;
  bool outermost_ = false;
};

/// Leaves a flat document: of overlapping entities, the one that starts first, or else the longer.
void keep_outermost(Document& document);

}  // namespace kronika::data
