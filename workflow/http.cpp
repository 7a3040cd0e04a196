#include "workflow/http.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include <array>
#include <exception>
#include <filesystem>

#include "base/environment.h"
#include "base/shared_library.h"
#include "base/version.h"

namespace kronika::workflow {
namespace {

constexpr long kConnectSeconds = 10;

/// The path that libcurl was built with does not exist where the program is only unpacked.
std::optional<std::string> certificate_file() {
  for (const char* variable : {"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}) {
    if (auto file = environment_text(variable)) return file;
  }
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (std::filesystem::exists(file)) return file;
  }
  return std::nullopt;
}

}  // namespace

class HttpClient::Curl {
 public:
  explicit Curl(long stall_seconds) {
    require(handle_ != nullptr, "libcurl cannot start");
    set(CURLOPT_USERAGENT, fmt::format("kronika/{}", kVersion).c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, stall_seconds);
    set(CURLOPT_BUFFERSIZE, 1L << 19);
    set(CURLOPT_ERRORBUFFER, reason_.data());
    set(CURLOPT_WRITEFUNCTION, &Curl::on_body);
    set(CURLOPT_WRITEDATA, this);
    if (const auto file = certificate_file()) set(CURLOPT_CAINFO, file->c_str());
    if (const auto folder = environment_text("SSL_CERT_DIR")) set(CURLOPT_CAPATH, folder->c_str());
  }

  HttpResponse send(const HttpRequest& request) {
    const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
        request.bearer_token.empty() ? nullptr
                                     : KRONIKA_SYMBOL(library_, curl_slist_append)(
                                           nullptr, ("Authorization: Bearer " + request.bearer_token).c_str()),
        KRONIKA_SYMBOL(library_, curl_slist_free_all));
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_HTTPHEADER, headers.get());
    set(request.receive ? CURLOPT_HTTPGET : CURLOPT_NOBODY, 1L);
    set(CURLOPT_RANGE, request.first_byte > 0 ? fmt::format("{}-", request.first_byte).c_str() : nullptr);
    request_ = &request;
    failure_ = nullptr;
    const CURLcode result = KRONIKA_SYMBOL(library_, curl_easy_perform)(handle_.get());
    if (failure_) std::rethrow_exception(failure_);
    require<NetworkError>(result == CURLE_OK, "{}",
                          reason_[0] != 0 ? reason_.data() : KRONIKA_SYMBOL(library_, curl_easy_strerror)(result));

    HttpResponse response{.status = info<long>(CURLINFO_RESPONSE_CODE)};
    if (const char* redirect = info<char*>(CURLINFO_REDIRECT_URL)) response.redirect = redirect;
    const auto next = KRONIKA_SYMBOL(library_, curl_easy_nextheader);
    for (curl_header* header = nullptr; (header = next(handle_.get(), CURLH_HEADER, -1, header)) != nullptr;) {
      std::string name = header->name;
      for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
      response.headers[name] = header->value;
    }
    return response;
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    require(KRONIKA_SYMBOL(library_, curl_easy_setopt)(handle_.get(), option, value) == CURLE_OK,
            "libcurl refuses its option {}", static_cast<int>(option));
  }

  template <class Value>
  Value info(CURLINFO which) const {
    Value value{};
    KRONIKA_SYMBOL(library_, curl_easy_getinfo)(handle_.get(), which, &value);
    return value;
  }

  /// No exception may pass through libcurl.
  static size_t on_body(char* bytes, size_t /*one*/, size_t count, void* context) {
    Curl& self = *static_cast<Curl*>(context);
    try {
      const auto status = self.info<long>(CURLINFO_RESPONSE_CODE);
      if (status / 100 == 2) self.request_->receive(status, {bytes, count});
      return count;
    } catch (...) {
      self.failure_ = std::current_exception();
      return 0;
    }
  }

  SharedLibrary library_{"libcurl.so.4", "downloading a model needs libcurl"};
  std::array<char, CURL_ERROR_SIZE> reason_{};
  std::unique_ptr<CURL, void (*)(CURL*)> handle_{KRONIKA_SYMBOL(library_, curl_easy_init)(),
                                                 KRONIKA_SYMBOL(library_, curl_easy_cleanup)};
  const HttpRequest* request_ = nullptr;
  std::exception_ptr failure_;
};

std::string HttpResponse::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found != headers.end() ? found->second : "";
}

HttpClient::HttpClient(int64_t stall_seconds) : curl_(std::make_unique<Curl>(stall_seconds)) {}
HttpClient::~HttpClient() = default;
HttpResponse HttpClient::send(const HttpRequest& request) { return curl_->send(request); }

}  // namespace kronika::workflow
