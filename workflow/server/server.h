#pragma once

#include <string>
#include <vector>

#include "nn/hardware.h"

namespace kronika::workflow {

struct ServerSettings {
  std::string host = "127.0.0.1";
  int port = 8001;
  std::vector<std::string> name;  // the model's, and then its aliases
  std::vector<std::string> acknowledgements;
  std::optional<std::string> allow_origin;
  int64_t max_request_bytes = 8 << 20;
  int max_queue = 128;
  nn::HardwareRequest hardware;

  void declare(Options& options);
};

/// Answers requests until SIGTERM, SIGINT or SIGUSR1.
void serve(const Path& model, const ServerSettings& settings);

}  // namespace kronika::workflow
