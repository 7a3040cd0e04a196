#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"

namespace kronika::workflow {

/// No answer came, or it broke off.
class NetworkError : public Error {
 public:
  using Error::Error;
};

struct HttpResponse {
  long status = 0;
  std::map<std::string, std::string> headers;  // by their names in lower case
  std::string redirect;                        // a whole address, or empty

  /// Empty if there is none.
  std::string header(const std::string& name) const;
};

struct HttpRequest {
  std::string url;
  std::string bearer_token;
  int64_t first_byte = 0;
  /// Gets the body of a successful answer, piece by piece. Without it, only the headers are asked for.
  std::function<void(long status, std::string_view piece)> receive;
};

/// Requests through libcurl, which is loaded only now. It takes proxies and certificates from the usual variables.
class HttpClient {
 public:
  /// A request fails when nothing arrives for `stall_seconds`.
  explicit HttpClient(int64_t stall_seconds);
  ~HttpClient();
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;

  /// Follows no redirect.
  HttpResponse send(const HttpRequest& request);

 private:
  class Curl;
  std::unique_ptr<Curl> curl_;
};

}  // namespace kronika::workflow
