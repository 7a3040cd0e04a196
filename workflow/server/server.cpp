#include "workflow/server/server.h"

// NOLINTBEGIN(cppcoreguidelines-macro-usage): the library's settings
#define CPPHTTPLIB_FORM_URL_ENCODED_PAYLOAD_MAX_LENGTH (1 << 30)  // the server's own limit decides
#define CPPHTTPLIB_REQUEST_URI_MAX_LENGTH 32000
#define CPPHTTPLIB_LISTEN_BACKLOG 1024
// NOLINTEND(cppcoreguidelines-macro-usage)
#include <fmt/format.h>
#include <httplib.h>

#include "base/log.h"
#include "base/periodic.h"
#include "data/tokenizer/unicode.h"
#include "train/ranks/stop_signals.h"
#include "workflow/server/service.h"

namespace kronika::workflow {
namespace {

void refuse(httplib::Response& response, int status, std::string_view reason) {
  response.status = status;
  response.set_content(data::repaired_utf8(reason) + '\n', "text/plain; charset=utf-8");
}

/// `host` may have a port.
bool is_loopback(std::string_view host) {
  if (host == "::1" || host.starts_with("[::1]")) return true;
  host = host.substr(0, host.find(':'));
  return host == "localhost" ||
         (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
}

ServiceRequest service_request(const httplib::Request& request) {
  ServiceRequest result{
      .body = request.body,
      .is_json = request.get_header_value("Content-Type").starts_with("application/json"),
      .abandoned = [&request] { return train::caught_stop_signal() != 0 || request.is_connection_closed(); }};
  // curl calls a file that it posts a form, so a form counts only if it has the text.
  httplib::Params parameters = request.params;
  if (!request.has_param("data")) {
    parameters.clear();
    const size_t query = request.target.find('?');
    if (query != std::string::npos) httplib::detail::parse_query_text(request.target.substr(query + 1), parameters);
  }
  for (auto& [key, value] : parameters) result.parameters[key] = std::move(value);
  for (const auto& [key, field] : request.form.fields) result.parameters[key] = field.content;
  for (const auto& [key, file] : request.form.files) {
    result.parameters[key] = file.content;
    if (key == "data") result.parameters.emplace("name", file.filename);
  }
  return result;
}

httplib::Server::Handler handler_of(Service& service, ServiceReply (Service::*answer)(const ServiceRequest&)) {
  return [&service, answer](const httplib::Request& request, httplib::Response& response) {
    try {
      ServiceReply reply = (service.*answer)(service_request(request));
      response.set_content(std::move(reply.body), reply.type);
    } catch (const BusyError& failure) {
      refuse(response, 503, failure.what());
      response.set_header("Retry-After", "1");
    } catch (const std::exception& failure) {
      const bool wrong_request = dynamic_cast<const Error*>(&failure) != nullptr &&
                                 dynamic_cast<const Service::ModelError*>(&failure) == nullptr;
      if (!wrong_request) log_warning("a request failed: {}", failure.what());
      refuse(response, wrong_request ? 400 : 500, wrong_request ? failure.what() : "the server failed; see its log");
    }
  };
}

void set_limits(httplib::Server& server, const ServerSettings& settings) {
  // Threads beyond the queue's length answer what needs no model, and say that the queue is full.
  constexpr size_t kSpareThreads = 32;
  constexpr size_t kWaitingConnections = 512;
  server.new_task_queue = [&settings] {
    return new httplib::ThreadPool(settings.max_queue + kSpareThreads, 0, kWaitingConnections);
  };
  server.set_payload_max_length(settings.max_request_bytes).set_keep_alive_timeout(1).set_tcp_nodelay(true);
  server.set_read_timeout(10).set_write_timeout(10);
  // The library's default would let a second server share the port.
  server.set_socket_options([](int socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  server.set_error_handler([&settings](const httplib::Request& /*request*/, httplib::Response& response) {
    if (!response.body.empty()) return;
    const std::string too_large =
        fmt::format("a request may have {} bytes; `kronika tag` takes whole files", settings.max_request_bytes);
    refuse(response, response.status, response.status == 413 ? too_large : httplib::status_message(response.status));
  });
}

/// A page from elsewhere that a browser on this machine has open must not be able to use the model.
void guard_against_other_sites(httplib::Server& server, const ServerSettings& settings) {
  httplib::Headers headers{
      {"X-Content-Type-Options", "nosniff"},
      {"Content-Security-Policy",
       "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; connect-src 'self'"}};
  if (settings.allow_origin) {
    headers.emplace("Access-Control-Allow-Origin", *settings.allow_origin);
    headers.emplace("Access-Control-Allow-Headers", "Content-Type");
    server.Options(".*",
                   [](const httplib::Request& /*request*/, httplib::Response& response) { response.status = 204; });
  }
  server.set_default_headers(std::move(headers));
  server.set_pre_request_handler([&settings](const httplib::Request& request, httplib::Response& response) {
    if (!is_loopback(settings.host) || is_loopback(request.get_header_value("Host", "localhost"))) {
      return httplib::Server::HandlerResponse::Unhandled;
    }
    refuse(response, 403, "this server answers only under the name localhost; --host opens it to others");
    return httplib::Server::HandlerResponse::Handled;
  });
}

}  // namespace

void ServerSettings::declare(Options& options) {
  options.add("host", host, "The address to listen on; 0.0.0.0 opens the server, without a password, to the network");
  options.add("port", port, "0 takes a free one", {.low = 0, .high = 65535});
  options.add("name", name, "The names under which clients ask for the model (default: its folder's)");
  options.add("acknowledgements", acknowledgements, "What NameTag's replies give as such");
  options.add("allow_origin", allow_origin, "A web site, or *, whose pages may call the server");
  options.add("max_request_bytes", max_request_bytes, "Larger requests get 413", {.low = 1, .high = 512 << 20});
  options.add("max_queue", max_queue, "Requests beyond so many that wait for the model get 503",
              {.low = 1, .high = 1024});
  hardware.declare(options);
}

void serve(const Path& model, const ServerSettings& settings) {
  httplib::Server server;
  set_limits(server, settings);
  guard_against_other_sites(server, settings);
  const int port = settings.port == 0                                  ? server.bind_to_any_port(settings.host)
                   : server.bind_to_port(settings.host, settings.port) ? settings.port
                                                                       : -1;
  require(port > 0, "cannot listen on {}, port {}; another program may be there, so choose another --port",
          settings.host, settings.port);

  Service service(model, settings);
  server.Get("/", handler_of(service, &Service::page)).Post("/tag", handler_of(service, &Service::tag));
  for (const auto& [path, answer] : {std::pair("/models", &Service::models),
                                     {"/recognize", &Service::recognize},
                                     {"/tokenize", &Service::tokenize}}) {
    server.Get(path, handler_of(service, answer)).Post(path, handler_of(service, answer));
  }
  train::catch_stop_signals();
  const std::jthread stopper = run_periodically(0.05, [&server] {
    if (train::caught_stop_signal() != 0 && server.is_running()) server.stop();
  });
  const bool bracketed = settings.host.find(':') != std::string::npos;
  log_info("serving {} at http://{}:{}/ (at most {} bytes a request and {} requests in the queue)",
           settings.name.front(), bracketed ? "[" + settings.host + "]" : settings.host, port,
           settings.max_request_bytes, settings.max_queue);
  require(server.listen_after_bind(), "the server cannot accept connections");
}

}  // namespace kronika::workflow
