#include "base/json.h"

#include "base/checksum.h"

namespace kronika {

Json parse_json(std::string_view text, const Path& origin) {
  constexpr int kMaxDepth = 64;
  // The parser would take one for the end of the text.
  require(text.find('\0') == std::string_view::npos, "{}: damaged or cut-short JSON: it holds a zero byte",
          origin.string());
  try {
    Json value = Json::parse(text);
    std::vector<std::pair<const Json*, int>> pending{{&value, 1}};
    while (!pending.empty()) {
      const auto [parent, depth] = pending.back();
      pending.pop_back();
      if (depth > kMaxDepth) throw Error("{}: nested deeper than {} levels", origin.string(), kMaxDepth);
      for (const Json& child : *parent) {
        if (child.is_structured()) pending.emplace_back(&child, depth + 1);
      }
    }
    return value;
  } catch (const Json::exception& failure) {
    std::string_view what = failure.what();
    what.remove_prefix(what.find("] ") + 2);
    throw Error("{}: damaged or cut-short JSON: {}", origin.string(), what.substr(0, what.find("; last read")));
  }
}

void write_json(const Path& path, const Json& value) { write_file_atomically(path, value.dump(2) + '\n'); }

void write_sealed_json(const Path& path, int version, const Json& value) {
  const Json record{{"version", version}, {"checksum", Checksum().add(value.dump()).hex()}, {"content", value}};
  write_file_atomically(path, record.dump() + '\n');
}

Json read_sealed_json(const Path& path, int version) {
  return read_json(path, [&](const Json& record) {
    require(record.at("version") == version, "{}: a newer kronika wrote it", path.string());
    const Json& content = record.at("content");
    require(record.at("checksum") == Checksum().add(content.dump()).hex(), "{}: the file is damaged", path.string());
    return content;
  });
}

}  // namespace kronika
