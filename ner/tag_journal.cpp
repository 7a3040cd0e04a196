#include "ner/tag_journal.h"

#include "base/environment.h"
#include "base/json.h"
#include "base/lines.h"

namespace kronika::ner {
namespace {

constexpr int kJournalVersion = 1;
constexpr const char* kJournalFile = "journal.json";

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TagPosition, file, items, disk_bytes, documents, entities, skipped, first_failures)

TagJournal::TagJournal(const data::WriteOptions& options, std::shared_future<Identity> identity)
    : folder_(std::filesystem::weakly_canonical(normal_absolute(options.output.value())) += kUnfinishedSuffix),
      identity_(std::move(identity)) {
  if (!std::filesystem::exists(folder_ / kJournalFile)) options.check_output();
  std::filesystem::create_directories(folder_);
  lock_.emplace(folder_, host_name());
  const std::optional<std::string> saved = load(options.overwrite);
  if (saved && !data::DocumentWriter::is_unfinished(folder_) && std::filesystem::exists(*options.output)) return;
  if (!saved) std::filesystem::remove(folder_ / kJournalFile);
  writer_.emplace(options, folder_, saved);
}

std::optional<std::string> TagJournal::load(bool overwrite) {
  const Path path = folder_ / kJournalFile;
  if (!std::filesystem::exists(path)) return std::nullopt;
  try {
    const Json state = read_sealed_json(path, kJournalVersion);
    for (const auto& [name, value] : identity_.get()) {
      require(state.at("identity").value(name, "") == value, "{}: this unfinished output was begun with {}",
              folder_.string(), name);
    }
    start_ = state.at("position");
    return state.at("writer").get<std::string>();
  } catch (const Error& failure) {
    require(overwrite, "{}; --overwrite starts again", failure.what());
    return std::nullopt;
  }
}

void TagJournal::save(const TagPosition& position) {
  lock_.value().check();
  const Json state{{"identity", identity_.get()}, {"position", position}, {"writer", writer_.value().save()}};
  write_sealed_json(folder_ / kJournalFile, kJournalVersion, state);
}

void TagJournal::finish() {
  lock_.value().check();
  if (writer_) writer_->finish();
  std::filesystem::remove(folder_ / kJournalFile);
}

TagJournal::~TagJournal() {
  writer_.reset();
  lock_.reset();
  std::error_code ignored;
  if (!std::filesystem::exists(folder_ / kJournalFile, ignored)) std::filesystem::remove_all(folder_, ignored);
}

}  // namespace kronika::ner
