#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "data/annotation/rendering.h"
#include "workflow/experiments/report.h"

namespace kronika::workflow {
namespace {

using data::escaped;

std::string colour_of(size_t row) { return fmt::format("hsl({} 65% 42%)", (215 + row * 137) % 360); }

std::string row_label(const ResultRow& row) {
  std::vector<std::string> parts;
  for (const auto& [axis, value] : row.settings) parts.push_back(fmt::format("{}={}", axis, value));
  return parts.empty() ? "all runs" : escaped(fmt::to_string(fmt::join(parts, ", ")));
}

std::string swatch(size_t row) { return fmt::format("<i style=\"background:{}\"></i>", colour_of(row)); }

/// An axis from and to round numbers.
struct Scale {
  Scale(double least, double most) {
    if (most <= least) most = least + std::max(std::abs(least), 1e-9);
    const double unit = std::pow(10, std::floor(std::log10((most - least) / 4)));
    const double units = (most - least) / 4 / unit;
    step = unit * (units > 5 ? 10 : units > 2 ? 5 : units > 1 ? 2 : 1);
    low = std::floor(least / step) * step;
    ticks = static_cast<int>(std::ceil((most - low) / step));
  }
  double share(double value) const { return (value - low) / (ticks * step); }

  double low;
  double step;
  int ticks;
};

/// One line for each run, in its row's colour. Nothing if no run has the figure.
std::string chart(const ResultTable& table, const std::string& key, std::string_view title) {
  constexpr double kLeft = 58, kTop = 8, kWidth = 400, kHeight = 200;
  std::vector<std::pair<size_t, const std::vector<train::CurvePoint>*>> lines;
  double least = HUGE_VAL, most = -HUGE_VAL, last_step = 1;
  for (size_t row = 0; row < table.rows.size(); ++row) {
    for (const train::Curves& curves : table.rows[row].curves) {
      if (!curves.contains(key)) continue;
      for (const auto& [step, value] : *lines.emplace_back(row, &curves.at(key)).second) {
        least = std::min(least, value);
        most = std::max(most, value);
        last_step = std::max(last_step, step);
      }
    }
  }
  if (lines.empty()) return "";
  const Scale x(0, last_step);
  const Scale y(key == "tokens_per_second" ? 0 : least, most);
  std::string svg = fmt::format(
      "<figure><figcaption>{0}</figcaption><svg viewBox=\"0 0 480 246\" role=\"img\" aria-label=\"{0}\">", title);
  for (int tick = 0; tick <= y.ticks; ++tick) {
    const double at = kTop + kHeight * (1 - static_cast<double>(tick) / y.ticks);
    svg +=
        fmt::format(R"(<path class="grid" d="M{},{:.1f}h{}"/><text x="{}" y="{:.1f}" text-anchor="end">{:.6g}</text>)",
                    kLeft, at, kWidth, kLeft - 5, at + 4, y.low + tick * y.step);
  }
  for (int tick = 0; tick <= x.ticks; ++tick) {
    svg += fmt::format(R"(<text x="{:.1f}" y="224" text-anchor="middle">{:.7g}</text>)",
                       kLeft + kWidth * tick / x.ticks, tick * x.step);
  }
  svg += R"(<text x="258" y="241" text-anchor="middle">step</text>)";
  for (const auto& [row, points] : lines) {
    std::string path;
    for (const auto& [step, value] : *points) {
      path += fmt::format("{}{:.1f},{:.1f}", path.empty() ? 'M' : 'L', kLeft + kWidth * x.share(step),
                          kTop + kHeight * (1 - y.share(value)));
    }
    svg += fmt::format(R"(<path class="{}" stroke="{}" d="{}h0"><title>{}</title></path>)",
                       points->size() == 1 ? "dot" : "line", colour_of(row), path, row_label(table.rows[row]));
  }
  return svg + "</svg></figure>\n";
}

std::string summary_table(const ResultTable& table) {
  const Cells cells = cells_of(table);
  std::string html = "<table>\n";
  for (size_t index = 0; index < cells.rows.size(); ++index) {
    html += fmt::format("<tr{}><td>{}</td>", cells.selected[index] ? " class=\"selected\"" : "",
                        index > 0 ? swatch(index - 1) : "");
    for (size_t column = 0; const std::string& cell : cells.rows[index]) {
      html += fmt::format("<{0}{1}>{2}</{0}>", index == 0 ? "th" : "td",
                          column++ < cells.text_columns ? " class=\"text\"" : "", escaped(cell));
    }
    html += "</tr>\n";
  }
  return html + "</table>\n" + (cells.note.empty() ? "" : fmt::format("<p>Bold: {}.</p>\n", escaped(cells.note)));
}

/// A row for each gold type, with its F1 and what its entities were taken for.
std::string type_table(const TestResult& result) {
  std::set<std::string> types;
  for (const auto& [gold, cells] : result.confusion) {
    types.insert(gold);
    for (const auto& [predicted, count] : cells) types.insert(predicted);
  }
  for (const auto& [type, sample] : result.f1_by_type) types.insert(type);
  types.erase("");
  std::vector<std::string> labels(types.begin(), types.end());
  labels.emplace_back();
  const auto name = [](const std::string& label) { return label.empty() ? "<em>none</em>" : escaped(label); };
  std::string html = "<table>\n<tr><th class=\"text\">gold</th><th>F1</th>";
  for (const std::string& label : labels) html += fmt::format("<th>→ {}</th>", name(label));
  for (const std::string& gold : labels) {
    html += fmt::format("</tr>\n<tr><th class=\"text\">{}</th><td>{}</td>", name(gold),
                        result.f1_by_type.contains(gold) ? mean_and_deviation(result.f1_by_type.at(gold)) : "");
    auto cells = result.confusion.contains(gold) ? result.confusion.at(gold) : std::map<std::string, int64_t>();
    double total = 0;
    for (const auto& [predicted, count] : cells) total += static_cast<double>(count);
    for (const std::string& predicted : labels) {
      const int64_t count = cells[predicted];
      html += count == 0
                  ? "<td></td>"
                  : fmt::format("<td style=\"background:hsl({} 70% 55%/{:.2f})\">{}</td>", gold == predicted ? 215 : 15,
                                0.55 * std::sqrt(static_cast<double>(count) / total), count);
    }
  }
  return html + "</tr>\n</table>\n";
}

}  // namespace

std::string render_html_report(std::span<const ResultTable> tables) {
  std::string html = data::html_head("Results",
#include "report.css.inc"
  );
  for (const ResultTable& table : tables) {
    html += fmt::format("<h1>{}</h1>\n{}<div class=\"charts\">\n", escaped(table.title), summary_table(table));
    for (const auto& [key, title] : {std::pair("loss", "Training loss"),
                                     {"validation_loss", "Validation loss"},
                                     {"validation_perplexity", "Validation perplexity"},
                                     {"validation_f1", "Development F1"},
                                     {"learning_rate", "Learning rate"},
                                     {"tokens_per_second", "Tokens a second"}}) {
      html += chart(table, key, title);
    }
    html += "</div>\n";
    bool first = true;
    for (size_t index = 0; index < table.rows.size(); ++index) {
      const ResultRow& row = table.rows[index];
      for (const auto& [column, result] : row.tests) {
        if (std::exchange(first, false)) {
          html +=
              "<h2>Types and their confusion</h2>\n<p>The counts are of all runs together. An entity with the right "
              "label and a wrong boundary is on the diagonal.</p>\n";
        }
        html += fmt::format("<details{}><summary>{} {}: {}</summary>\n{}</details>\n",
                            row.selected || table.rows.size() == 1 ? " open" : "", swatch(index), row_label(row),
                            escaped(column), type_table(result));
      }
    }
  }
  return html + "</body>\n</html>\n";
}

}  // namespace kronika::workflow
