#include "train/run/metrics.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include "base/json.h"
#include "base/stopwatch.h"
#include "train/run/tensorboard.h"

namespace kronika::train {
namespace {

void for_each_record(const Path& path,
                     const std::function<void(const std::string&, const Json&, const Figures&)>& visit) {
  std::ifstream lines(path);
  for (std::string line; std::getline(lines, line);) {
    const Json record = Json::parse(line, nullptr, false);  // a kill may have torn the last line
    if (!record.is_object() || !record.value("step", Json()).is_number()) continue;
    Figures figures;
    for (const auto& [key, value] : record.items()) {
      if (key != "step" && key != "time") figures[key] = value.is_number() ? value.get<double>() : NAN;
    }
    visit(line, record, figures);
  }
}

}  // namespace

Metrics::Metrics(const Path& folder, int64_t last_step) {
  const Path lines_path = folder / kMetricsFile;
  const Path events_path = folder / "events.out.tfevents.kronika";
  std::string lines;
  std::string events = tensorboard_header(unix_time());
  for_each_record(lines_path, [&](const std::string& line, const Json& record, const Figures& figures) {
    if (record.at("step") > last_step) return;
    lines += line + '\n';
    events += tensorboard_scalars(record.value("time", 0.0), record.at("step"), figures);
  });
  write_file_atomically(lines_path, lines);
  write_file_atomically(events_path, events);
  lines_.emplace(lines_path, O_WRONLY | O_APPEND);
  events_.emplace(events_path, O_WRONLY | O_APPEND);
}

void Metrics::write(int64_t step, const Figures& figures) {
  const double time = unix_time();
  std::string line = fmt::format("{{\"step\": {}", step);
  for (const auto& [key, value] : figures) {
    line += fmt::format(", \"{}\": {}", key, std::isfinite(value) ? fmt::format("{:.9g}", value) : "null");
  }
  lines_->write(fmt::format("{}, \"time\": {:.3f}}}\n", line, time));
  events_->write(tensorboard_scalars(time, step, figures));
}

Curves read_curves(const Path& folder) {
  constexpr size_t kMostPoints = 200;
  Curves curves;
  for_each_record(folder / kMetricsFile, [&](const std::string& /*line*/, const Json& record, const Figures& figures) {
    for (const auto& [key, value] : figures) {
      if (std::isfinite(value)) curves[key].push_back({record.at("step"), value});
    }
  });
  for (auto& [key, points] : curves) {
    if (key.starts_with("validation_")) continue;
    const size_t stride = (points.size() + kMostPoints - 1) / kMostPoints;
    std::vector<CurvePoint> means((points.size() + stride - 1) / stride);
    for (size_t index = 0; index < points.size(); ++index) {
      const auto count = static_cast<double>(std::min(stride, points.size() - index / stride * stride));
      means[index / stride].step += points[index].step / count;
      means[index / stride].value += points[index].value / count;
    }
    points = std::move(means);
  }
  return curves;
}

std::optional<double> best_development_f1(const Curves& curves) {
  const auto f1 = curves.find("validation_f1");
  return f1 == curves.end() ? std::nullopt : std::optional(std::ranges::max(f1->second, {}, &CurvePoint::value).value);
}

}  // namespace kronika::train
