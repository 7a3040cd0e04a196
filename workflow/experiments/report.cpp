#include "workflow/experiments/report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/lines.h"
#include "data/annotation/rendering.h"
#include "data/tokenizer/unicode.h"

namespace kronika::workflow {
namespace {

std::string value_of(const ResultRow& row, const std::string& axis) {
  const auto setting = std::ranges::find(row.settings, axis, &Settings::value_type::first);
  return setting == row.settings.end() ? "" : data::on_one_line(setting->second);
}

std::string for_terminal(const ResultTable& table) {
  const Cells cells = cells_of(table);
  std::vector<size_t> widths(cells.rows.front().size());
  for (const auto& row : cells.rows) {
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], data::count_characters(row[column]));
  }
  std::string text = table.title + '\n';
  for (size_t index = 0; index < cells.rows.size(); ++index) {
    text += cells.selected[index] ? '*' : ' ';
    for (size_t column = 0; const std::string& cell : cells.rows[index]) {
      const std::string padding(widths[column] - data::count_characters(cell), ' ');
      text.append(column > 0 ? "  " : " ").append(column < cells.text_columns ? cell + padding : padding + cell);
      ++column;
    }
    text += '\n';
  }
  return text + (cells.note.empty() ? "" : "* " + cells.note + '\n');
}

/// A line for each figure, so that tables of any shape share the columns.
std::string as_csv(std::span<const ResultTable> tables) {
  std::vector<std::string> axes;
  for (const ResultTable& table : tables) {
    std::ranges::copy_if(table.axes, std::back_inserter(axes),
                         [&](const std::string& axis) { return std::ranges::count(axes, axis) == 0; });
  }
  std::string text = std::string(kByteOrderMark) + "stage,";
  for (const std::string& axis : axes) text += data::csv_cell(axis) + ',';
  text += "selected,measure,runs,mean,deviation\r\n";
  for (const ResultTable& table : tables) {
    for (const ResultRow& row : table.rows) {
      std::string start = data::csv_cell(table.title) + ',';
      for (const std::string& axis : axes) start += data::csv_cell(value_of(row, axis)) + ',';
      for (const std::string& column : table.columns) {
        if (!row.figures.contains(column)) continue;
        const Sample& sample = row.figures.at(column);
        const std::optional<double> deviation = sample.deviation();
        text += fmt::format("{}{:d},{},{},{:.4f},{}\r\n", start, row.selected, data::csv_cell(column),
                            sample.values.size(), sample.mean(), deviation ? fmt::format("{:.4f}", *deviation) : "");
      }
    }
  }
  return text;
}

std::string markdown_text(std::string_view text) {
  std::string plain;
  for (const char byte : text)
    plain.append(std::string_view("\\`*_[]<>|&~$").find(byte) == std::string::npos ? 0 : 1, '\\') += byte;
  return plain;
}

std::string as_markdown(const ResultTable& table) {
  const Cells cells = cells_of(table);
  std::string text = fmt::format("## {}\n\n", markdown_text(table.title));
  for (size_t index = 0; index < cells.rows.size(); ++index) {
    for (const std::string& cell : cells.rows[index]) {
      text += fmt::format("| {0}{1}{0} ", cells.selected[index] && !cell.empty() ? "**" : "", markdown_text(cell));
    }
    text += "|\n";
    if (index > 0) continue;
    for (size_t column = 0; column < cells.rows[0].size(); ++column)
      text += column < cells.text_columns ? "|---" : "|--:";
    text += "|\n";
  }
  return text + (cells.note.empty() ? "" : "\nBold: " + markdown_text(cells.note) + '\n');
}

std::string latex_text(std::string_view text) {
  static const std::map<char32_t, const char*> kCommands{{U'\\', "\\textbackslash{}"},
                                                         {U'~', "\\textasciitilde{}"},
                                                         {U'^', "\\textasciicircum{}"},
                                                         {U'<', "\\textless{}"},
                                                         {U'>', "\\textgreater{}"},
                                                         {U'|', "\\textbar{}"},
                                                         {U'±', "$\\pm$"},
                                                         {U'[', "{[}"},
                                                         {U'*', "{*}"}};
  std::string plain;
  for (; !text.empty(); text.remove_prefix(data::first_character(text).bytes)) {
    const auto [code, bytes] = data::first_character(text);
    if (std::u32string_view(U"&%$#_{}").find(code) != std::u32string_view::npos) plain += '\\';
    plain += kCommands.contains(code) ? kCommands.at(code) : text.substr(0, bytes);
  }
  return plain;
}

std::string as_latex(const ResultTable& table) {
  const Cells cells = cells_of(table);
  std::string text =
      fmt::format("% {}{}\n\\begin{{tabular}}{{{}{}}}\n\\hline\n", data::on_one_line(table.title),
                  cells.note.empty() ? "" : ". Bold: " + cells.note, std::string(cells.text_columns, 'l'),
                  std::string(cells.rows[0].size() - cells.text_columns, 'r'));
  for (size_t index = 0; index < cells.rows.size(); ++index) {
    std::vector<std::string> row;
    for (const std::string& cell : cells.rows[index]) {
      row.push_back(cells.selected[index] ? fmt::format("\\textbf{{{}}}", latex_text(cell)) : latex_text(cell));
    }
    text += fmt::format("{} \\\\\n{}", fmt::join(row, " & "), index == 0 ? "\\hline\n" : "");
  }
  return text + "\\hline\n\\end{tabular}\n";
}

}  // namespace

std::string_view name_of(ReportFormat format) {
  return std::array{"table", "csv", "markdown", "latex", "html"}[static_cast<size_t>(format)];
}

std::optional<ReportFormat> report_format_of(const Path& file) {
  constexpr std::array kExtensions{".txt", ".csv", ".md", ".tex", ".html"};
  const auto* const found = std::ranges::find(kExtensions, extension_in_lower_case(file));
  return found == kExtensions.end() ? std::nullopt
                                    : std::optional(static_cast<ReportFormat>(found - kExtensions.begin()));
}

std::string mean_and_deviation(const Sample& sample) {
  const std::optional<double> deviation = sample.deviation();
  return fmt::format("{:.2f}{}", sample.mean(), deviation ? fmt::format(" ± {:.2f}", *deviation) : "");
}

Cells cells_of(const ResultTable& table) {
  Cells cells{.rows = {table.axes}, .selected = {false}, .text_columns = table.axes.size()};
  cells.rows[0].emplace_back("runs");
  for (const std::string& column : table.columns) cells.rows[0].push_back(data::on_one_line(column));
  for (const ResultRow& result : table.rows) {
    std::vector<std::string>& row = cells.rows.emplace_back();
    for (const std::string& axis : table.axes) row.push_back(value_of(result, axis));
    row.push_back(result.unfinished > 0 ? fmt::format("{} of {}", result.finished, result.finished + result.unfinished)
                                        : std::to_string(result.finished));
    for (const std::string& column : table.columns) {
      row.push_back(result.figures.contains(column) ? mean_and_deviation(result.figures.at(column)) : "");
    }
    cells.selected.push_back(result.selected);
  }
  if (!table.selected_axes.empty()) {
    cells.note =
        data::on_one_line(fmt::format("the best {} by development score", fmt::join(table.selected_axes, " and ")));
  }
  return cells;
}

std::string render_report(std::span<const ResultTable> tables, ReportFormat format) {
  if (format == ReportFormat::csv) return as_csv(tables);
  if (format == ReportFormat::html) return render_html_report(tables);
  const auto render = format == ReportFormat::table      ? for_terminal
                      : format == ReportFormat::markdown ? as_markdown
                                                         : as_latex;
  std::string text;
  for (const ResultTable& table : tables) text.append(text.empty() ? "" : "\n").append(render(table));
  return text;
}

}  // namespace kronika::workflow
