#include "workflow/experiments/run_record.h"

#include "base/json.h"
#include "train/run/metrics.h"

namespace kronika::workflow {
namespace {

constexpr int kRecordVersion = 1;

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunRecord, stage, stage_index, order, settings, selected_axes, options, start,
                                   test_file, test_name, status)

std::optional<RunRecord> RunRecord::read(const Path& folder) {
  if (!std::filesystem::exists(folder / kRecordFile)) return std::nullopt;
  return read_sealed_json(folder / kRecordFile, kRecordVersion).get<RunRecord>();
}

void RunRecord::write(const Path& folder) const { write_sealed_json(folder / kRecordFile, kRecordVersion, *this); }

std::optional<double> development_score(const Path& folder) {
  const train::Curves curves = train::read_curves(folder);
  if (const auto f1 = train::best_development_f1(curves)) return f1;
  const auto loss = curves.find("validation_loss");
  return loss == curves.end() ? std::nullopt : std::optional(-loss->second.back().value);
}

}  // namespace kronika::workflow
