#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "reference-sandbox/egress/rules/policy.h"
#include "reference-sandbox/service/startup.h"

namespace credentials {

/// One [[credential]] table, with its secret fetched and its handle minted.
struct Credential {
  std::string name;
  /// The cell's variable that holds the handle.
  std::string variable;
  /// Random, and known only to this process and its cell, which ties it to one tenant's task.
  std::string handle;
  std::string secret;
  egress::Endpoint destination;
  std::vector<std::string> methods;
  std::vector<std::string> paths;
  /// The request headers in which the handle stands for the secret.
  std::vector<std::string> headers;
  std::chrono::milliseconds lifetime;
};

/// Checks every table before it fetches any secret. Throws InputError.
std::vector<Credential> read_credentials(const service::Startup& startup,
                                         const egress::Policy& network);

}  // namespace credentials
