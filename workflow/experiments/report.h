#pragma once

#include "workflow/experiments/results.h"

namespace kronika::workflow {

enum class ReportFormat { table, csv, markdown, latex, html };
std::string_view name_of(ReportFormat format);
/// Nothing for an extension of no format.
std::optional<ReportFormat> report_format_of(const Path& file);

std::string render_report(std::span<const ResultTable> tables, ReportFormat format);

// What the formats share.

/// The cells of a table, with its headings first. The first `text_columns` hold text, and the others numbers.
struct Cells {
  std::vector<std::vector<std::string>> rows;
  std::vector<bool> selected;  // for each row
  size_t text_columns = 0;
  std::string note;
};
Cells cells_of(const ResultTable& table);
std::string mean_and_deviation(const Sample& sample);
std::string render_html_report(std::span<const ResultTable> tables);

}  // namespace kronika::workflow
