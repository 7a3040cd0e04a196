#include "workflow/hub.h"

#include <sys/file.h>

#include <algorithm>
#include <cerrno>

#include "base/lines.h"
#include "base/log.h"
#include "data/tokenizer/unicode.h"
#include "nn/config.h"
#include "tensor/weight_files.h"
#include "workflow/hub_client.h"

namespace kronika::workflow {
namespace fs = std::filesystem;
namespace {

constexpr const char* kConfigFile = "config.json";

enum class Wanted { tokenizer, model };

struct ModelName {
  /// Nothing if `text` cannot be one.
  static std::optional<ModelName> parse(const std::string& text) {
    const size_t mark = text.find('@');
    const ModelName name{text.substr(0, mark), mark == std::string::npos ? "main" : text.substr(mark + 1)};
    const auto is_plain = [](const Path& path) {
      return !path.empty() && std::ranges::all_of(path, [](const Path& part) { return is_plain_name(part.native()); });
    };
    const bool valid = is_plain(name.model) && is_plain(name.revision) && std::ranges::count(name.model, '/') <= 1 &&
                       name.model.find("--") == std::string::npos;
    return valid ? std::optional(name) : std::nullopt;
  }

  std::string folder_name() const {
    std::string name = "models";
    for (const Path& part : Path(model)) name += "--" + part.string();
    return name;
  }

  std::string model;
  std::string revision;
};

Path with_folder(const Path& file) {
  std::error_code failure;
  fs::create_directories(file.parent_path(), failure);
  require(!failure, "{}: cannot create the folder: {}; HF_HOME moves the cache", file.parent_path().string(),
          failure.message());
  return file;
}

/// Until the file is closed. Where the file system has no locks, the hash still guards the blob.
void lock(const File& file, const std::string& name) {
  if (flock(file.descriptor(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
  log_info("waiting for another process, which is downloading {}", name);
  flock(file.descriptor(), LOCK_EX);
}

/// One commit of a model in the cache.
class Snapshot {
 public:
  /// Without a client, it has only what is cached.
  Snapshot(Path repository, std::string commit, HubClient* client)
      : repository_(std::move(repository)), commit_(std::move(commit)), client_(client) {}

  Path folder() const { return repository_ / "snapshots" / commit_; }
  /// Whether, for each file that was looked for, it is known if the hub has it.
  bool certain() const { return certain_; }

  /// Gets the files that are needed, the small ones first. Returns what is lacking, or "".
  std::string gather(Wanted wanted) {
    if (!has(kConfigFile)) return kConfigFile;
    if (wanted == Wanted::model) nn::Config::read(folder() / kConfigFile);  // refuses what is unsupported
    if (!(has("tokenizer.json") || has("vocab.txt") || has("sentencepiece.bpe.model") ||
          (has("vocab.json") && has("merges.txt")))) {
      return "tokenizer";
    }
    for (const char* name : {"tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"}) has(name);
    if (wanted == Wanted::tokenizer) return "";

    const auto* weights = std::ranges::find_if(kWeightFiles, [this](const char* name) { return is_cached(name); });
    if (weights == kWeightFiles.end()) {
      weights = std::ranges::find_if(kWeightFiles, [this](const char* name) { return has(name); });
    }
    if (weights == kWeightFiles.end()) return "model.safetensors or pytorch_model.bin";
    for (const Path& shard : list_shards(folder() / *weights)) {
      if (!has(shard.filename())) return shard.filename();
    }
    return "";
  }

 private:
  bool is_cached(const std::string& name) const { return fs::exists(folder() / name); }

  bool has(const std::string& name) {
    if (is_cached(name)) return true;
    const Path absence = repository_ / ".no_exist" / commit_ / name;
    if (fs::exists(absence)) return false;
    if (client_ == nullptr) return certain_ = false;
    std::optional<RemoteFile> file = client_->find(commit_, name);
    if (file) {
      file->commit = commit_;
      fetch(*file);
    } else {
      File::create(with_folder(absence));
    }
    return file.has_value();
  }

  void fetch(const RemoteFile& file) {
    const Path locks = repository_.parent_path() / ".locks" / repository_.filename();
    const File guard = File::append(with_folder(locks / (file.hash + ".lock")));
    lock(guard, file.name);
    const Path blob = with_folder(repository_ / "blobs" / file.hash);
    if (!fs::exists(blob)) client_->download(file, blob);
    if (is_cached(file.name)) return;
    const Path link = with_folder(folder() / file.name);
    fs::remove(link);  // one whose blob was deleted
    std::error_code no_links;
    fs::create_symlink(Path("../../blobs") / file.hash, link, no_links);
    if (no_links) fs::rename(blob, link);
  }

  Path repository_;
  std::string commit_;
  HubClient* client_;
  bool certain_ = true;
};

Path download(const HubSettings& settings, const ModelName& name, const std::string& given, Wanted wanted) {
  HubClient client(settings, name.model);
  const std::optional<RemoteFile> config = client.find(name.revision, kConfigFile);
  require(config.has_value(), "{}: no such model folder, and no such model on the hub ({})", given, client.refusal());
  const Path repository = settings.cache / name.folder_name();
  Snapshot snapshot(repository, config->commit, &client);
  const std::string lacking = snapshot.gather(wanted);
  require(lacking.empty(), "{}: the model on the hub has no {}", given, lacking);
  if (!is_commit(name.revision)) {
    write_file_atomically(with_folder(repository / "refs" / name.revision), config->commit);
  }
  return snapshot.folder();
}

Path resolve(const Path& folder_or_name, Wanted wanted) {
  if (fs::is_directory(folder_or_name)) return folder_or_name;
  const std::string given = folder_or_name;
  require(!fs::exists(folder_or_name), "{}: this is a file; give the folder that holds it", given);
  const std::optional<ModelName> name = ModelName::parse(given);
  require(name.has_value(), "{}: no such model folder", given);
  // So a mistyped "run/modle" is neither sent to the hub nor taken for a stranger's model.
  require(name->model != given || !fs::is_directory(folder_or_name.parent_path()),
          "{0}: no such model folder; for the hub's model of that name, write {0}@main", given);

  const auto settings = HubSettings::from_environment();
  const Path repository = settings.cache / name->folder_name();
  const Path reference = repository / "refs" / name->revision;
  const std::string commit = fs::is_regular_file(reference) ? read_file(reference) : name->revision;
  Snapshot cached(repository, commit, nullptr);
  const std::string lacking = is_commit(commit) ? cached.gather(wanted) : kConfigFile;
  if (lacking.empty() && (cached.certain() || settings.offline)) return cached.folder();
  require(!settings.offline, "{}: no such model folder, HF_HUB_OFFLINE is set, and the cache {} has no {} for it",
          given, settings.cache.string(), lacking);
  try {
    return download(settings, *name, given, wanted);
  } catch (const Error& failure) {
    if (lacking.empty()) {
      log_warning("{}: using the cached files, since the hub cannot tell if there are more: {}", given, failure.what());
      return cached.folder();
    }
    if (dynamic_cast<const NetworkError*>(&failure) == nullptr) throw;
    throw Error("{}: no such model folder, and it cannot be downloaded from {}: {}", given, settings.endpoint,
                failure.what());
  }
}

}  // namespace

Path resolve_model(const Path& folder_or_name) { return resolve(folder_or_name, Wanted::model); }
Path resolve_tokenizer(const Path& folder_or_name) { return resolve(folder_or_name, Wanted::tokenizer); }

std::string model_name(const Path& model) {
  const Path folder = normal_absolute(model);
  const Path name = !std::filesystem::exists(folder)
                        ? model
                        : (folder.filename() == "model" ? folder.parent_path() : folder).filename();
  return name.empty() ? "model" : data::repaired_utf8(name.native());
}

}  // namespace kronika::workflow
