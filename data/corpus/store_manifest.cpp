#include "data/corpus/store_manifest.h"

#include <fmt/format.h>

#include "base/checksum.h"
#include "base/json.h"

namespace kronika::data {
namespace {

constexpr int kStoreVersion = 1;

}  // namespace

StoreManifest StoreManifest::read(const Path& folder) {
  const Path path = folder / kManifestFile;
  require(std::filesystem::exists(folder), "{}: there is no such folder; `kronika prepare` writes one",
          folder.string());
  require(std::filesystem::exists(path), "{}: not a token store, as it has no {}; `kronika prepare` writes one",
          folder.string(), kManifestFile);
  return read_json(path, [&](const Json& root) {
    const int version = root.at("version").get<int>();
    require(version == kStoreVersion, "{}: the store has version {}, and this program reads {}; prepare it again",
            path.string(), version, kStoreVersion);
    StoreManifest manifest{.length = root.at("length").get<int>(),
                           .id_bytes = root.at("id_bytes").get<int>(),
                           .tokenizer_fingerprint = root.at("tokenizer").get<std::string>()};
    for (const auto& [name, entry] : root.at("files").get_ref<const Json::object_t&>()) {
      manifest.files[name] = {entry.at("bytes").get<int64_t>(), entry.at("xxh3").get<std::string>()};
    }
    require(root.at("fingerprint").get<std::string>() == manifest.fingerprint(),
            "{}: the file is damaged or was edited; prepare the store again", path.string());
    return manifest;
  });
}

void StoreManifest::write(const Path& folder) const {
  Json root;
  root["version"] = kStoreVersion;
  root["length"] = length;
  root["id_bytes"] = id_bytes;
  root["tokenizer"] = tokenizer_fingerprint;
  root["fingerprint"] = fingerprint();
  for (const auto& [name, entry] : files) {
    root["files"][name]["bytes"] = entry.bytes;
    root["files"][name]["xxh3"] = entry.checksum;
  }
  write_json(folder / kManifestFile, root);
}

std::string StoreManifest::fingerprint() const {
  Checksum checksum;
  checksum.add(fmt::format("{} {} {} {}\n", kStoreVersion, length, id_bytes, tokenizer_fingerprint));
  for (const auto& [name, entry] : files) checksum.add(fmt::format("{} {} {}\n", name, entry.bytes, entry.checksum));
  return checksum.hex();
}

}  // namespace kronika::data
