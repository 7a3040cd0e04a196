#include "workflow/server/service.h"

#include <algorithm>

#include "base/json.h"
#include "data/annotation/renderer.h"
#include "data/annotation/segment.h"
#include "data/tokenizer/unicode.h"
#include "nn/model_folder.h"
#include "workflow/server/nametag.h"

namespace kronika::workflow {
namespace {

constexpr const char* kJsonType = "application/json";
constexpr const char* kHtmlType = "text/html; charset=utf-8";

std::vector<data::Document> documents_of(const ServiceRequest& request) {
  const std::string name = data::repaired_utf8(request.parameter("name", "text"));
  if (!request.is_json) {
    const auto field = request.parameters.find("data");
    return data::parse_documents(field == request.parameters.end() ? request.body : field->second, name,
                                 {.annotated = false});
  }
  const Json object = parse_json(request.body, "the body");
  require(object.contains("text") && object["text"].is_string(), R"(the body must be a JSON object with a "text")");
  const bool named = object.contains("id") && object["id"].is_string();
  return {{.id = named ? object["id"].get<std::string>() : name, .text = object["text"], .file = name}};
}

}  // namespace

std::string_view ServiceRequest::parameter(std::string_view key, std::string_view fallback) const {
  const auto found = parameters.find(key);
  return found == parameters.end() || found->second.empty() ? fallback : found->second;
}

Service::Service(const Path& model, const ServerSettings& settings)
    : settings_(settings),
      labels_(ner::Scheme::read(model, nn::read_model_config(model)).labels()),
      batcher_(model, settings.hardware, settings.max_queue) {}

void Service::run_model(std::vector<data::Document>& documents, const ServiceRequest& request) {
  try {
    batcher_.tag(documents, request.abandoned);
  } catch (const BusyError&) {
    throw;
  } catch (const Error& failure) {
    throw ModelError("{}", failure.what());
  }
}

ServiceReply Service::page(const ServiceRequest& /*request*/) {
  std::string html =
#include "page.html.inc"
      ;
  constexpr std::string_view kMark = "/* style of the results */";
  return {kHtmlType, html.replace(html.find(kMark), kMark.size(), data::html_style())};
}

ServiceReply Service::models(const ServiceRequest& /*request*/) {
  const std::string& name = settings_.name.front();
  const Json reply{{"models", {{name, Json::array({"tokenize", "recognize"})}}},
                   {"default_model", name},
                   {"labels", labels_},
                   {"limits", {{"request_bytes", settings_.max_request_bytes}, {"queue", settings_.max_queue}}}};
  return {kJsonType, reply.dump()};
}

ServiceReply Service::answer_as_nametag(const ServiceRequest& request, bool with_entities) {
  const std::string& name = settings_.name.front();
  const std::string wanted(request.parameter("model", name));
  // As in NameTag, a name may be cut short at a hyphen.
  const auto matches = [&wanted](const std::string& known) { return (known + '-').starts_with(wanted + '-'); };
  require(std::ranges::any_of(settings_.name, matches), "the model {} does not exist; this server has {}",
          data::quoted_text(wanted), name);
  const auto data = request.parameters.find("data");
  require(data != request.parameters.end(), "the parameter \"data\" is required");
  const std::string_view output = request.parameter("output", "xml");
  NameTagText::check_output(output, with_entities);
  NameTagText text(data->second, with_entities ? request.parameter("input", "untokenized") : "untokenized");
  if (with_entities) {
    std::vector<data::Document> documents(1);
    std::swap(documents.front(), text.document);
    run_model(documents, request);
    std::swap(documents.front(), text.document);
  }
  const nlohmann::ordered_json reply{{"model", name},
                                     {"acknowledgements", settings_.acknowledgements},
                                     {"result", text.result(output, with_entities)}};
  return {kJsonType, reply.dump()};
}

ServiceReply Service::tag(const ServiceRequest& request) {
  std::optional<data::Format> format;
  Options options;
  data::add_output_format_option(options, format, "");
  options.all().front().set(std::string(request.parameter("format", "jsonl")), "format");
  require(format != data::Format::brat, "brat is a folder of files; ask for another format");

  std::vector<data::Document> documents = documents_of(request);
  for (data::Document& document : documents) {
    document.entities.clear();
    data::segment(document);
  }
  run_model(documents, request);
  data::Renderer renderer({.format = format.value(), .model = settings_.name.front(), .labels = labels_});
  std::string body;
  for (const data::Document& document : documents) body += renderer.next(document);
  const bool json = format == data::Format::label_studio || (format == data::Format::jsonl && documents.size() == 1);
  return {json                           ? kJsonType
          : format == data::Format::html ? kHtmlType
                                         : "text/plain; charset=utf-8",
          body + renderer.closing()};
}

}  // namespace kronika::workflow
