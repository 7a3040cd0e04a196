#pragma once

#include <optional>

#include "base/files.h"
#include "workflow/http.h"

namespace kronika::workflow {

/// What huggingface_hub's environment variables say.
struct HubSettings {
  static HubSettings from_environment();
  /// Empty if there is none.
  std::string read_token() const;

  std::string endpoint;
  Path cache;
  Path token_file;
  bool offline = false;
};

struct RemoteFile {
  std::string name;
  std::string commit;
  std::string hash;  // its blob's name: the SHA-256 of a large file, else Git's SHA-1
  int64_t bytes = 0;
};

/// Whether `text` can be one part of a path and of an address as it is: letters, digits and "-_.", but no leading dot.
bool is_plain_name(std::string_view text);
bool is_commit(std::string_view text);

/// The files of one model on the hub.
class HubClient {
 public:
  HubClient(const HubSettings& settings, std::string model);

  /// Nothing if the hub has no such model, revision or file, or does not show it to this user.
  std::optional<RemoteFile> find(const std::string& revision, const std::string& name);
  /// Why the last `find` found nothing, as in "https://huggingface.co answers 404".
  const std::string& refusal() const { return refusal_; }
  /// `blob` appears only whole and checked. What arrived before a break is kept for the next time. The caller must be
  /// the only one who writes it.
  void download(const RemoteFile& file, const Path& blob);

 private:
  std::string url_of(const std::string& revision, const std::string& name) const;
  HttpResponse send_following(HttpRequest request);
  void append_rest(const RemoteFile& file, File& part);

  std::string endpoint_;
  std::string model_;
  std::string token_;
  std::string refusal_;
  HttpClient http_;
};

}  // namespace kronika::workflow
