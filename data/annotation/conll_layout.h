#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "data/annotation/parsing.h"

namespace kronika::data {

constexpr std::string_view kDocumentStart = "-DOCSTART-";

/// A line cut at its tabs or, if it has none, at its runs of spaces. Empty cells at the end are left out.
struct Row {
  std::vector<std::string_view> cells;
  bool tabbed = false;

  void assign(std::string_view line);
};

/// What the columns of a CoNLL file hold, found from all of its lines. Columns count from 0.
struct ConllLayout {
  size_t width = 1;  // of most rows
  bool numbered = false;
  size_t token = 0;
  std::vector<size_t> tags;  // outermost first
  std::optional<size_t> misc;
  bool tags_in_misc = false;
  std::string_view header;  // the line, if there is one

  explicit ConllLayout(const Source& source);

  /// A row cut at spaces may have spaces in its token, so its other columns count from the right.
  std::string_view cell(const Row& row, size_t column) const;
  std::string_view token_of(const Row& row) const;
  /// Tells `# a comment` from the token `#`.
  bool is_comment(const Row& row) const;
};

}  // namespace kronika::data
