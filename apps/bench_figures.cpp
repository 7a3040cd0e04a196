#include "apps/bench_figures.h"

#include <fmt/format.h>

#include <cmath>

namespace kronika::apps {
namespace {

void print_operations(const Figures& operations) {
  constexpr std::string_view kRow = "{:<42} {:>9} {:>6} {:>10} {:>8} {:>9} {:>8} {:>9}  {}\n";
  fmt::print("\n");
  fmt::print(kRow, "operation", "rows", "calls", "us a call", "of step", "GFLOP/s", "GB/s", "of limit", "limit");
  for (const Figures& row : operations) {
    const auto cell = [&row](const char* key, double unit, int digits, std::string_view suffix = "") {
      const double value = row.value(key, 0.0);
      return value > 0 ? fmt::format("{:.{}f}{}", value / unit, digits, suffix) : "";
    };
    fmt::print(kRow, row.value("name", ""), cell("rows", 1, 0), cell("calls", 1, 0), cell("seconds", 1e-6, 1),
               cell("share_of_step", 0.01, 1, "%"), cell("flops_per_second", 1e9, 0), cell("bytes_per_second", 1e9, 1),
               cell("share_of_limit", 0.01, 0, "%"), row.value("limit", ""));
  }
}

}  // namespace

Figures figures_of(const train::Setup& setup) {
  return {{"layers", setup.config.layers},
          {"hidden_size", setup.config.hidden_size},
          {"vocab_size", setup.config.vocab_size},
          {"length", setup.length},
          {"dropout", setup.config.hidden_dropout},
          {"batch_size", setup.batch_size},
          {"micro_batch_size", setup.micro_batch_size},
          {"device", name_of(setup.hardware.device)},
          {"device_name", setup.device_name},
          {"precision", name_of(setup.hardware.precision)},
          {"threads", setup.hardware.threads},
          {"ranks", setup.ranks}};
}

Figures figures_of(const train::Profile& profile) {
  const kernels::Limits& limits = profile.limits;
  Figures figures{{"copy_bytes_per_second", std::llround(limits.bytes_per_second)},
                  {"product_flops_per_second", std::llround(limits.flops_per_second)}};
  Figures operations = Figures::array();
  double busy_seconds = 0;
  double least_seconds = 0;
  for (const train::Cost& cost : profile.costs) {
    const double least = limits.least_seconds(cost.bytes, cost.flops);
    const auto calls = static_cast<double>(cost.calls);
    Figures row{{"name", cost.name},
                {"rows", cost.rows},
                {"calls", cost.calls},
                {"seconds", cost.seconds / calls},
                {"bytes", cost.bytes / calls},
                {"flops", cost.flops / calls},
                {"bytes_per_second", cost.bytes / cost.seconds},
                {"flops_per_second", cost.flops / cost.seconds},
                {"share_of_limit", least / cost.seconds},
                {"limit", least > limits.least_seconds(cost.bytes, 0) ? "product" : "copy"}};
    if (profile.step_seconds) row["share_of_step"] = cost.seconds / *profile.step_seconds;
    operations.push_back(std::move(row));
    busy_seconds += cost.seconds;
    least_seconds += least;
  }
  if (profile.step_seconds) {
    figures["step_seconds"] = *profile.step_seconds;
    figures["share_outside_operations"] = 1 - busy_seconds / *profile.step_seconds;
    figures["share_of_limit"] = least_seconds / *profile.step_seconds;
  }
  figures["operations"] = std::move(operations);
  return figures;
}

void print_figures(const Figures& figures, bool as_json) {
  if (as_json) return fmt::print("{}\n", figures.dump());
  for (const auto& [key, value] : figures.items()) {
    if (key == "operations") continue;
    fmt::print("{:<25} {}\n", key,
               value.is_string()         ? value.get<std::string>()
               : value.is_number_float() ? fmt::format("{:.3g}", value.get<double>())
                                         : value.dump());
  }
  if (figures.contains("operations")) print_operations(figures["operations"]);
}

}  // namespace kronika::apps
