#include "workflow/hub_client.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <sstream>
#include <utility>
#include <vector>

#include "base/environment.h"
#include "base/log.h"
#include "base/progress.h"
#include "base/units.h"

namespace kronika::workflow {
namespace fs = std::filesystem;
namespace {

constexpr size_t kSha1Digits = 40;
constexpr size_t kSha256Digits = 64;

bool is_hexadecimal(std::string_view text) { return text.find_first_not_of("0123456789abcdef") == text.npos; }

bool is_switched_on(const char* variable) {
  std::string value = environment_text(variable).value_or("");
  for (char& letter : value) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return value == "1" || value == "ON" || value == "YES" || value == "TRUE";
}

Path path_from(const char* variable, const Path& otherwise) {
  const auto text = environment_text(variable);
  if (!text) return otherwise;
  return text->starts_with("~/") ? environment_text("HOME").value_or("~") + text->substr(1) : *text;
}

std::string readable_size(int64_t bytes) { return format_bytes(static_cast<double>(bytes)); }

/// A mirror may name its files by something else than these hashes, and then there is nothing to compare.
bool has_hash(const Path& path, const std::string& hash) {
  const bool as_git = hash.size() == kSha1Digits;
  if (!is_hexadecimal(hash) || !(as_git || hash.size() == kSha256Digits)) return true;
  const MappedFile file(path);
  const std::string prefix = as_git ? fmt::format("blob {}{}", file.bytes().size(), '\0') : "";
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::vector<unsigned char> digest(hash.size() / 2);
  require(EVP_DigestInit(context.get(), as_git ? EVP_sha1() : EVP_sha256()) == 1 &&
              EVP_DigestUpdate(context.get(), prefix.data(), prefix.size()) == 1 &&
              EVP_DigestUpdate(context.get(), file.bytes().data(), file.bytes().size()) == 1 &&
              EVP_DigestFinal(context.get(), digest.data(), nullptr) == 1,
          "OpenSSL cannot hash {}", path.string());
  return fmt::format("{:02x}", fmt::join(digest, "")) == hash;
}

void make_empty(const File& file) {
  if (ftruncate(file.descriptor(), 0) != 0) throw_file_error("write", file.path());
}

}  // namespace

HubSettings HubSettings::from_environment() {
  const Path home =
      path_from("HF_HOME", path_from("XDG_CACHE_HOME", path_from("HOME", ".") / ".cache") / "huggingface");
  std::string endpoint = environment_text("HF_ENDPOINT").value_or("https://huggingface.co");
  endpoint.erase(endpoint.find_last_not_of('/') + 1);
  return {.endpoint = endpoint,
          .cache = fs::absolute(path_from("HF_HUB_CACHE", path_from("HUGGINGFACE_HUB_CACHE", home / "hub"))),
          .token_file = path_from("HF_TOKEN_PATH", home / "token"),
          .offline = is_switched_on("HF_HUB_OFFLINE") || is_switched_on("TRANSFORMERS_OFFLINE")};
}

std::string HubSettings::read_token() const {
  if (is_switched_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return "";
  std::optional<std::string> text = environment_text("HF_TOKEN");
  if (!text && access(token_file.c_str(), R_OK) == 0) text = read_file(token_file);
  std::string token;
  std::istringstream(text.value_or("")) >> token;
  return token;
}

bool is_plain_name(std::string_view text) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.'; };
  return !text.empty() && text.size() <= 200 && text[0] != '.' && std::ranges::all_of(text, is_plain);
}

bool is_commit(std::string_view text) { return text.size() == kSha1Digits && is_hexadecimal(text); }

HubClient::HubClient(const HubSettings& settings, std::string model)
    : endpoint_(settings.endpoint),
      model_(std::move(model)),
      token_(settings.read_token()),
      http_(std::clamp<int64_t>(environment_number("HF_HUB_DOWNLOAD_TIMEOUT").value_or(30), 1, 30'000)) {}

std::string HubClient::url_of(const std::string& revision, const std::string& name) const {
  std::string escaped;
  for (const char letter : revision) escaped += letter == '/' ? "%2F" : std::string(1, letter);
  return fmt::format("{}/{}/resolve/{}/{}", endpoint_, model_, escaped, name);
}

/// The headers are those of all answers on the way, the later ones prevailing. The token goes to the endpoint alone.
HttpResponse HubClient::send_following(HttpRequest request) {
  constexpr int kMaxRedirects = 10;
  HttpResponse earlier;
  for (int redirects = 0; redirects <= kMaxRedirects; ++redirects) {
    request.bearer_token = request.url.starts_with(endpoint_ + '/') ? token_ : "";
    HttpResponse response = http_.send(request);
    response.headers.merge(earlier.headers);
    require<NetworkError>(response.status < 500 && response.status != 429, "it answers {}", response.status);
    const bool described = !request.receive && response.headers.contains("x-linked-size");
    if (response.redirect.empty() || described) return response;
    require(response.redirect.starts_with("https://") || !endpoint_.starts_with("https://"),
            "{}: {} redirects to an address without encryption", model_, endpoint_);
    request.url = response.redirect;
    earlier = std::move(response);
  }
  throw NetworkError("it redirects without end");
}

std::optional<RemoteFile> HubClient::find(const std::string& revision, const std::string& name) {
  require(is_plain_name(name), "{}: {:?} is no name for a file", model_, name);
  const HttpResponse response = send_following({.url = url_of(revision, name)});
  if (response.status >= 400) {
    const bool denied = response.status == 401 || response.status == 403;
    refusal_ = fmt::format("{} answers {}{}", endpoint_, response.status,
                           denied ? ": the name is wrong, or the model needs access and its token in HF_TOKEN" : "");
    require(!denied || name == "config.json", "{}: cannot get {}; {}", model_, name, refusal_);
    return std::nullopt;
  }
  const auto either = [&response](const char* linked, const char* plain) {
    return response.header(response.headers.contains(linked) ? linked : plain);
  };
  RemoteFile file{.name = name, .commit = response.header("x-repo-commit"), .hash = either("x-linked-etag", "etag")};
  if (file.hash.starts_with("W/")) file.hash.erase(0, 2);
  std::erase(file.hash, '"');
  const std::string size = either("x-linked-size", "content-length");
  const bool has_size = std::from_chars(size.data(), size.data() + size.size(), file.bytes).ec == std::errc();
  require(is_commit(file.commit) && is_plain_name(file.hash) && has_size && file.bytes >= 0,
          "{}: {} gives no valid commit, hash and size for {}; check HF_ENDPOINT and the proxy", model_, endpoint_,
          name);
  return file;
}

void HubClient::append_rest(const RemoteFile& file, File& part) {
  int64_t done = part.size();
  Progress progress(file.name, static_cast<double>(file.bytes), static_cast<double>(done));
  bool begun = false;
  const auto receive = [&](long status, std::string_view piece) {
    constexpr long kPartialContent = 206;
    if (!std::exchange(begun, true) && status != kPartialContent) {
      make_empty(part);
      done = 0;
    }
    done += std::ssize(piece);
    require(done <= file.bytes, "{}: {} is longer than the {} bytes announced", model_, file.name, file.bytes);
    part.write(piece);
    progress.update(static_cast<double>(done), fmt::format("{} of {}", readable_size(done), readable_size(file.bytes)));
  };
  const long status =
      send_following({.url = url_of(file.commit, file.name), .first_byte = done, .receive = receive}).status;
  require(status / 100 == 2, "{}: cannot get {}; {} answers {}", model_, file.name, endpoint_, status);
  require<NetworkError>(done == file.bytes, "{} broke off", file.name);
}

void HubClient::download(const RemoteFile& file, const Path& blob) {
  File part = File::append(blob.string() + ".incomplete");
  const bool resumed = part.size() > 0;
  if (file.bytes >= 10'000'000) log_info("downloading {} of {} ({})", file.name, model_, readable_size(file.bytes));
  // A break is tried again for as long as each try gets further.
  for (int64_t before = part.size(); before < file.bytes; before = part.size()) {
    try {
      append_rest(file, part);
    } catch (const NetworkError&) {
      if (part.size() <= before) throw;
    }
  }
  if (part.size() != file.bytes || !has_hash(part.path(), file.hash)) {
    fs::remove(part.path());
    require(resumed, "{}: {} arrived damaged, for its hash is wrong; try again", model_, file.name);
    return download(file, blob);
  }
  part.sync();
  fs::rename(part.path(), blob);
}

}  // namespace kronika::workflow
