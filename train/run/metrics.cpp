#include "train/run/metrics.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <cmath>
#include <fstream>

#include "base/json.h"
#include "base/stopwatch.h"
#include "train/run/tensorboard.h"

namespace kronika::train {

Metrics::Metrics(const Path& folder, int64_t last_step) {
  const Path lines_path = folder / kMetricsFile;
  const Path events_path = folder / "events.out.tfevents.kronika";
  std::string lines;
  std::string events = tensorboard_header(unix_time());
  std::ifstream earlier(lines_path);
  for (std::string line; std::getline(earlier, line);) {
    const Json record = Json::parse(line, nullptr, false);  // a kill may have torn the last line
    if (!record.is_object() || record.value("step", last_step + 1) > last_step) continue;
    Figures figures;
    for (const auto& [key, value] : record.items()) {
      if (key != "step" && key != "time") figures[key] = value.is_number() ? value.get<double>() : NAN;
    }
    lines += line + '\n';
    events += tensorboard_scalars(record.value("time", 0.0), record.at("step"), figures);
  }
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

}  // namespace kronika::train
