#pragma once

#include <map>

#include "workflow/server/batcher.h"
#include "workflow/server/server.h"

namespace kronika::workflow {

struct ServiceRequest {
  std::map<std::string, std::string, std::less<>> parameters;  // of the query and the form
  std::string_view body;
  bool is_json = false;
  std::function<bool()> abandoned;

  std::string_view parameter(std::string_view key, std::string_view fallback) const;
};

struct ServiceReply {
  std::string type;
  std::string body;
};

/// What the server answers, apart from HTTP. A wrong request is an Error; a failure of the model is a ModelError.
class Service {
 public:
  class ModelError : public Error {
   public:
    using Error::Error;
  };

  Service(const Path& model, const ServerSettings& settings);

  ServiceReply page(const ServiceRequest& request);
  ServiceReply models(const ServiceRequest& request);
  ServiceReply recognize(const ServiceRequest& request) { return answer_as_nametag(request, true); }
  ServiceReply tokenize(const ServiceRequest& request) { return answer_as_nametag(request, false); }
  ServiceReply tag(const ServiceRequest& request);

 private:
  ServiceReply answer_as_nametag(const ServiceRequest& request, bool with_entities);
  void run_model(std::vector<data::Document>& documents, const ServiceRequest& request);

  const ServerSettings& settings_;
  std::vector<std::string> labels_;
  Batcher batcher_;
};

}  // namespace kronika::workflow
